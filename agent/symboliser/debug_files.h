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

// The debug file on this machine of the module at `path`: by build-id, then by .gnu_debuglink.
// Or -1.
int debug_file_open(Elf *module, const char *path);

// Asks the servers in DEBUGINFOD_URLS, which may take minutes. Returns a descriptor or -1.
int debug_file_fetch(const char *build_id);
