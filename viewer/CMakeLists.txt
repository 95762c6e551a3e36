# Everything but each main.c is the object library `viewer`, which unit tests link too.
tenure_sources(sources)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(viewer OBJECT ${sources})
target_include_directories(viewer PUBLIC .)
target_link_libraries(viewer PUBLIC schema support PkgConfig::JANSSON m)

add_executable(tenure main.c)
target_link_libraries(tenure PRIVATE viewer)
install(TARGETS tenure RUNTIME DESTINATION bin)

# A folder brings its own libraries and generated files in a .cmake file.
file(GLOB_RECURSE additions CONFIGURE_DEPENDS *.cmake)
foreach(addition IN LISTS additions)
  include(${addition})
endforeach()
