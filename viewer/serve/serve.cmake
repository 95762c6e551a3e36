pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
add_executable(tenure-serve serve/main.c)
target_link_libraries(tenure-serve PRIVATE viewer PkgConfig::MICROHTTPD)
set_target_properties(tenure-serve PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tenure)
install(TARGETS tenure-serve RUNTIME DESTINATION lib/tenure)
