add_executable(signal-witness commands/run/witness/main.c commands/run/stopped.c)
target_include_directories(signal-witness PRIVATE .)
set_target_properties(signal-witness PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tenure)
add_dependencies(tenure signal-witness)
install(TARGETS signal-witness RUNTIME DESTINATION lib/tenure)
