tenure_sources(sources)
file(GLOB arch_sources CONFIGURE_DEPENDS ../arch/${CMAKE_SYSTEM_PROCESSOR}/*.c)
add_executable(tenure-planner ${sources} ${arch_sources})
target_link_libraries(tenure-planner PRIVATE symbols confinement)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_library(ZYDIS Zydis REQUIRED)
  target_link_libraries(tenure-planner PRIVATE ${ZYDIS})
  # Each release of Debian has another, incompatible one, and none has a static one. With its own
  # copy, a package installs on later releases too.
  file(REAL_PATH ${ZYDIS} zydis_file)
  if(zydis_file MATCHES "libZydis\\.so\\.[0-9]+\\.[0-9]+")
    install(FILES ${zydis_file} DESTINATION lib/tenure RENAME ${CMAKE_MATCH_0})
    install(FILES /usr/share/doc/libzydis-dev/copyright DESTINATION share/doc/tenure
            RENAME copyright.zydis OPTIONAL)
    set_target_properties(tenure-planner PROPERTIES INSTALL_RPATH $ORIGIN)
  endif()
endif()
set_target_properties(tenure-planner PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tenure)
install(TARGETS tenure-planner RUNTIME DESTINATION lib/tenure)
