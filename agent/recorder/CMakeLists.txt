tenure_sources(sources)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
file(GLOB runtimes CONFIGURE_DEPENDS ../runtimes/*/probe/*.c)
add_library(recorder STATIC ${sources} ${runtimes})
target_link_libraries(recorder PUBLIC schema PkgConfig::JANSSON)
if(TENURE_TESTS)
  target_compile_options(recorder PRIVATE -UNDEBUG)
endif()
# Sums of numbers from a damaged ledger may wrap.
target_compile_options(recorder PRIVATE -fwrapv)

add_executable(tenure-recorder main.c)
target_link_libraries(tenure-recorder PRIVATE recorder)
set_target_properties(tenure-recorder PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tenure)
install(TARGETS tenure-recorder RUNTIME DESTINATION lib/tenure)
