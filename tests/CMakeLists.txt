option(TENURE_TESTS "Build the unit tests, which need cmocka" OFF)
if(NOT TENURE_TESTS)
  return()
endif()

add_compile_definitions(TENURE_ASSERTS)
add_subdirectory(verify)

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each unit/NAME.c is one program. A line such as
#   // links: ledger agent/preload/block_map.c -pthread
# names the libraries that it links and the project's source files that it compiles in.
file(GLOB units CONFIGURE_DEPENDS unit/*.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${units})
foreach(unit IN LISTS units)
  file(STRINGS ${unit} links REGEX "^// links: ")
  string(REPLACE "// links: " "" links "${links}")
  string(REPLACE " " ";" links "${links}")
  set(sources ${links})
  list(FILTER sources INCLUDE REGEX "\\.[cS]$")
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
  list(FILTER links EXCLUDE REGEX "\\.[cS]$")

  cmake_path(GET unit STEM name)
  add_executable(unit_${name} ${unit} ${sources})
  target_include_directories(unit_${name} PRIVATE ${PROJECT_SOURCE_DIR}/viewer)
  target_link_libraries(unit_${name} PRIVATE ${links} PkgConfig::CMOCKA)
  set_target_properties(unit_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/unit)
endforeach()
