tenure_sources(sources)
add_library(support STATIC ${sources})
target_link_libraries(support PUBLIC ledger PkgConfig::GLIB)
