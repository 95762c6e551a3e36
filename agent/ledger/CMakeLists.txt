tenure_sources(sources)
add_library(ledger STATIC ${sources})
