# libtenure-jvm.so needs a JDK's headers, and nothing else of it. One build serves every JVM.
find_package(JNI QUIET OPTIONAL_COMPONENTS JVM)
if(NOT JNI_FOUND)
  message(STATUS "No JDK found: Java stacks, objects and JDBC calls will not be seen")
  return()
endif()

tenure_sources(sources)
add_library(tenure-jvm MODULE ${sources})
set_target_properties(tenure-jvm PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tenure)
target_link_libraries(tenure-jvm PRIVATE JNI::JNI m)
target_link_options(tenure-jvm PRIVATE LINKER:-z,now,-z,defs,-z,nodelete)
install(TARGETS tenure-jvm LIBRARY DESTINATION lib/tenure)
