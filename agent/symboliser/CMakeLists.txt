pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf zlib)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
find_library(LIBIBERTY iberty REQUIRED)

# `tenure symbolize` links this part too.
set(program_sources main.c answers.c linked_in.c)
tenure_sources(sources)
list(TRANSFORM program_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(REMOVE_ITEM sources ${program_sources} ${CMAKE_CURRENT_SOURCE_DIR}/confinement.c)
add_library(symbols STATIC ${sources})
target_link_libraries(symbols PUBLIC support PkgConfig::LIBDW ${LIBIBERTY})

add_library(confinement STATIC confinement.c)
target_link_libraries(confinement PUBLIC support PkgConfig::SECCOMP)

add_executable(tenure-symboliser ${program_sources})
target_link_libraries(tenure-symboliser PRIVATE symbols confinement)
set_target_properties(tenure-symboliser PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tenure)
install(TARGETS tenure-symboliser RUNTIME DESTINATION lib/tenure)
