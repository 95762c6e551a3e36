# libtenure-jvm.so needs a JDK's headers, and nothing else of it. One build serves every JVM.
option(TENURE_JAVA "See Java stacks, objects and JDBC calls, which needs a JDK's headers" ON)
if(NOT TENURE_JAVA)
  message(WARNING "TENURE_JAVA is off: Java stacks, objects and JDBC calls will not be seen")
  install(CODE "message(WARNING \"This tenure is blind to Java: it was built with TENURE_JAVA off\")")
  return()
endif()

# FindJNI knows JDKs by a list of folders, and misses those that are not on it.
find_program(javac javac NO_CACHE)
if(javac)
  file(REAL_PATH ${javac} javac)
  cmake_path(GET javac PARENT_PATH jdk_programs)
endif()
file(GLOB jdks /usr/lib/jvm/*)
find_path(JDK_HEADERS jvmti.h HINTS ${JAVA_HOME} ENV JAVA_HOME PATHS ${jdk_programs}/.. ${jdks}
          PATH_SUFFIXES include NO_DEFAULT_PATH)
if(NOT EXISTS ${JDK_HEADERS}/jvmti.h)
  unset(JDK_HEADERS CACHE)
  message(FATAL_ERROR "No JDK was found. Install one (on Debian, default-jdk-headless) or set "
    "JAVA_HOME. To build a tenure that is blind to Java, pass -DTENURE_JAVA=OFF.")
endif()

tenure_sources(sources)
add_library(tenure-jvm MODULE ${sources})
set_target_properties(tenure-jvm PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tenure)
target_include_directories(tenure-jvm SYSTEM PRIVATE ${JDK_HEADERS} ${JDK_HEADERS}/linux)
target_link_libraries(tenure-jvm PRIVATE m)
target_link_options(tenure-jvm PRIVATE LINKER:-z,now,-z,defs,-z,nodelete)
install(TARGETS tenure-jvm LIBRARY DESTINATION lib/tenure)
