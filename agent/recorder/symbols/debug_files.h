// Finding ELF files and telling whether they are the right ones. Build-ids are hexadecimal.
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

// NULL if it has none or is not ELF.
char *elf_build_id(int descriptor);

// Opens `path` if it is a regular file with this build-id, which may be NULL for none. Or -1.
int elf_open_matching(const char *path, const char *build_id);

// The debug file installed for `build_id`, or -1.
int debug_file_open_installed(const char *build_id);

// Whether any debuginfod server is configured.
bool debug_file_can_fetch(void);

// Asks those servers, which may take minutes. Returns a descriptor or -1. Thread-safe.
int debug_file_fetch(const char *build_id);

// libdwfl callbacks that look on this machine only: by build-id, then by .gnu_debuglink.
extern const Dwfl_Callbacks debug_file_local_callbacks;
