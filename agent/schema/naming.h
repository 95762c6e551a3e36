// A frame's names, as a recording holds them.
#pragma once

#include "schema/recording.h"

#include <stdint.h>

// The starts of warnings that `tenure symbolize` withdraws.
#define NAMING_MISSING "Names or lines in " // The module's file name follows.
#define NAMING_DUE "Some names had not been read yet"

// Any field may be NULL or zero. Text is valid UTF-8.
struct symbol {
    char *function;
    char *mangled; // The linker's name for it, if that had to be demangled.
    char *file;
    int line;
};

// Gives the frame these names, from the innermost inlined function outwards, in place of its own.
void naming_store(struct recording *recording, int64_t frame, const struct symbol *symbols,
                  size_t count);

// How much the names say: one for each function, and one for each file.
size_t naming_facts(const struct symbol *symbols, size_t count);
