// Functions, inlined calls and lines from DWARF. Units are indexed by their own ranges, since
// clang emits no .debug_aranges, and a unit's functions when an address first falls in it.
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>

struct dwarf_index;

// Text belongs to the Dwarf.
struct dwarf_place {
    const char *name;
    bool is_qualified; // `name` is a linkage name, or the language needs none.
    const char *directory;
    const char *file;
    int line;
};

struct dwarf_index *dwarf_index_new(Dwarf *dwarf);
void dwarf_index_free(struct dwarf_index *index);

// Appends struct dwarf_place to `places`, from the innermost inlined function outwards.
// `function_start` is where the symbol table says that its function starts, or zero.
void dwarf_index_lookup(struct dwarf_index *index, Dwarf_Addr address, Dwarf_Addr function_start,
                        GArray *places);
