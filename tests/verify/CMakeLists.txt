# verify/libtenure.so checks every stack against a full unwind. It uses the ordinary recorder.
add_agent(verifying_agent verify.c)
target_compile_definitions(verifying_agent PRIVATE TENURE_VERIFY_STACKS)
set_target_properties(verifying_agent PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(CREATE_LINK ../../lib/tenure ${CMAKE_CURRENT_BINARY_DIR}/tenure SYMBOLIC)
