cmake_minimum_required(VERSION 3.25)
project(tenure VERSION 0.2.0 DESCRIPTION "Heap and resource-leak monitor" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)

# The build directory has the layout of an installed tree, whose parts find each other by
# relative path.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
add_compile_definitions(_GNU_SOURCE TENURE_VERSION="${PROJECT_VERSION}")
include_directories(agent)

find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# Sets VARIABLE to the C files in and below the current folder.
macro(tenure_sources variable)
  file(GLOB_RECURSE ${variable} CONFIGURE_DEPENDS *.c)
endmacro()

file(GLOB parts CONFIGURE_DEPENDS agent/*/CMakeLists.txt
     agent/runtimes/*/library/CMakeLists.txt */CMakeLists.txt)
list(FILTER parts EXCLUDE REGEX "^${PROJECT_BINARY_DIR}/")
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
