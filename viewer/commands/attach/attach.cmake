set(scripts commands/attach/inject.py
            ${PROJECT_SOURCE_DIR}/agent/arch/${CMAKE_SYSTEM_PROCESSOR}/debugger.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script FILENAME name)
  configure_file(${script} ${PROJECT_BINARY_DIR}/lib/tenure/${name} COPYONLY)
endforeach()
install(FILES ${scripts} DESTINATION lib/tenure)
