pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
find_library(LIBIBERTY iberty REQUIRED)

# `tenure symbolize` links this part too.
file(GLOB symbol_sources CONFIGURE_DEPENDS symbols/*.c)
add_library(symbols STATIC ${symbol_sources})
target_link_libraries(symbols PUBLIC schema PkgConfig::LIBDW ${LIBIBERTY})

tenure_sources(sources)
list(REMOVE_ITEM sources ${symbol_sources} ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(recorder STATIC ${sources})
target_link_libraries(recorder PUBLIC symbols PkgConfig::JANSSON)
# Sums of numbers from a damaged ledger may wrap.
target_compile_options(recorder PRIVATE -fwrapv)

add_executable(tenure-recorder main.c)
target_link_libraries(tenure-recorder PRIVATE recorder)
set_target_properties(tenure-recorder PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tenure)
install(TARGETS tenure-recorder RUNTIME DESTINATION lib/tenure)
