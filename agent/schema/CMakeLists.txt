pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

tenure_sources(sources)
add_library(schema STATIC ${sources})
target_link_libraries(schema PUBLIC support PkgConfig::SQLITE PRIVATE PkgConfig::ZLIB)

# definition.c has the assembler embed the SQL files.
set_source_files_properties(definition.c PROPERTIES
  COMPILE_DEFINITIONS SQL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}"
  OBJECT_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/schema.sql;${CMAKE_CURRENT_SOURCE_DIR}/views.sql")
