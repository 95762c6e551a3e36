# verify/libtenure.so checks every stack against a full unwind, and asserts. It uses
# the ordinary recorder.
add_agent(verifying_agent verify.c)
target_compile_definitions(verifying_agent PRIVATE TENURE_VERIFY_STACKS)
set_target_properties(verifying_agent PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(CREATE_LINK ../../lib/tenure ${CMAKE_CURRENT_BINARY_DIR}/tenure SYMBOLIC)

# verify/protocol runs both ends of the ledger under ThreadSanitizer.
set(both_ends
    preload/base/lock.c preload/base/memory.c preload/base/pages.c preload/thread/tally.c
    preload/base/process.c preload/thread/buckets.c
    preload/heap/block_map.c preload/heap/bucket_map.c preload/heap/sheets.c
    recorder/tally/reader.c recorder/tally/estate.c recorder/tally/records.c)
list(TRANSFORM both_ends PREPEND ${PROJECT_SOURCE_DIR}/agent/)
add_executable(protocol protocol.c ${both_ends})
target_compile_options(protocol PRIVATE -fsanitize=thread -Wno-tsan -fno-strict-aliasing)
target_link_options(protocol PRIVATE -fsanitize=thread LINKER:--wrap=mmap)
target_link_libraries(protocol PRIVATE ledger PkgConfig::GLIB)
set_target_properties(protocol PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
