configure_file(tenure.h ${PROJECT_BINARY_DIR}/include/tenure.h COPYONLY)
configure_file(tenure.pc.in ${PROJECT_BINARY_DIR}/share/pkgconfig/tenure.pc @ONLY)
install(FILES tenure.h DESTINATION include)
install(FILES ${PROJECT_BINARY_DIR}/share/pkgconfig/tenure.pc DESTINATION share/pkgconfig)
