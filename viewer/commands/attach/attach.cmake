configure_file(commands/attach/inject.py ${PROJECT_BINARY_DIR}/lib/tenure/inject.py COPYONLY)
install(FILES commands/attach/inject.py DESTINATION lib/tenure)
