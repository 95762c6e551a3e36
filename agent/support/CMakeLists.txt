pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)

tenure_sources(sources)
add_library(support STATIC ${sources})
target_link_libraries(support PUBLIC ledger PkgConfig::GLIB PkgConfig::LIBELF)
