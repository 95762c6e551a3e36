# document.c has the assembler embed the page's files.
file(GLOB page_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page/*)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/document.c PROPERTIES
  COMPILE_DEFINITIONS PAGE_FOLDER="${CMAKE_CURRENT_LIST_DIR}/page"
  OBJECT_DEPENDS "${page_files}")
