# `cpack` in the build directory makes the Debian package.
set(production ${PROJECT_SOURCE_DIR}/examples/production)
install(DIRECTORY ${production}/ DESTINATION share/tenure)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/tenure
  FILES_MATCHING PATTERN *.md PATTERN *.png)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
# Debian requires an address, and the project has none.
set(TENURE_MAINTAINER "The tenure project <nobody@tenure.invalid>" CACHE STRING
  "The package's maintainer")
set(CPACK_PACKAGE_CONTACT ${TENURE_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION "\
Follows the memory, sockets and prepared statements of an unmodified program,
and says what leaks, where it was acquired and how long is left, while the
program runs and after it has been killed.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/layout.cpack)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gdb, prometheus")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
