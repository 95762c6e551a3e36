pkg_check_modules(NCURSES REQUIRED ncursesw)
target_link_libraries(viewer PUBLIC ${NCURSES_LINK_LIBRARIES})
