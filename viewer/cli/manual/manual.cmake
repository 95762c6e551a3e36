find_program(SCDOC scdoc REQUIRED)
set(man_pages ${PROJECT_BINARY_DIR}/share/man/man1)
set(manual ${PROJECT_SOURCE_DIR}/docs/commands.md)
add_custom_command(OUTPUT ${man_pages}/tenure.1
  COMMAND ${CMAKE_CURRENT_LIST_DIR}/build-pages ${manual} ${man_pages}
          ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:tenure>
  DEPENDS tenure ${manual} cli/manual/build-pages cli/manual/markdown-to-scdoc.awk
  COMMENT "Writing the man pages" VERBATIM)
add_custom_target(man-pages ALL DEPENDS ${man_pages}/tenure.1)
install(DIRECTORY ${man_pages} DESTINATION share/man)
