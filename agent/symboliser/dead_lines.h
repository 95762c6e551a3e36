// A linker that discards a function leaves its lines in the table, at an address that stands for
// "nowhere": 0, 1, -1 or -2. They run on from there over live code, and libdw sorts them in among
// that code's lines.
#pragma once

#include <libelf.h>
#include <stdint.h>

// Moves such lines far from any code, in the table at `offset` of a writable .debug_line. It must
// be done before libdw reads that table.
void dead_lines_move_away(Elf_Data *section, uint64_t offset);
