// The DWARF sections of an ELF file. libdw inflates every compressed one that it knows as soon as
// it opens a file, and that is most of the memory that names cost.
#pragma once

#include <libelf.h>
#include <stdint.h>

// `name` is without its prefix, as in "line". NULL if there is none.
Elf_Scn *debug_sections_find(Elf *elf, const char *name);

// Hides from libdw those that names do not need, in a file opened with ELF_C_READ_MMAP_PRIVATE.
// Returns how many bytes the others will be inflated to.
int64_t debug_sections_trim(Elf *elf);
