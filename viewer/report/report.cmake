# The pprof encoder is generated from pprof's own definition of the format.
pkg_check_modules(PPROF REQUIRED IMPORTED_TARGET libprotobuf-c zlib)
find_program(PROTOC_C protoc-c REQUIRED)
find_path(PPROF_PROTO_FOLDER profile.proto REQUIRED
  PATHS /usr/share/gocode/src/github.com/google/pprof/proto)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/profile.pb-c.c ${generated}/profile.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${generated} -I${PPROF_PROTO_FOLDER} profile.proto
  DEPENDS ${PPROF_PROTO_FOLDER}/profile.proto)
target_sources(viewer PRIVATE ${generated}/profile.pb-c.c)
target_include_directories(viewer SYSTEM PRIVATE ${generated})
target_link_libraries(viewer PUBLIC PkgConfig::PPROF)
