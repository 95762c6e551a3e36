// Tells whether a file is a given module. Build-ids are hexadecimal.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

// NULL if `count` is not positive.
char *build_id_text(const uint8_t *bytes, ssize_t count);

// Whether any debuginfod server is configured.
bool build_id_can_be_fetched(void);

// The build-id that the agent sees when this file is loaded, or NULL. Only the program headers and
// notes are read, and nothing is mapped, so a file that shrinks meanwhile does no harm.
char *module_file_build_id(int descriptor);

// Opens `path` if it is a regular file in which `identify` finds this build-id, which may be NULL
// for none. Or -1.
int module_file_open(const char *path, const char *build_id, char *(*identify)(int descriptor));

// Whether the open file has been written to since `before` was taken.
bool module_file_changed(int descriptor, const struct stat *before);
