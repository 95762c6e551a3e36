// Names for the addresses of one ELF file, from it or from its debug file. Nothing is read until
// it is needed, and nothing is guessed: an address outside every function has no name.
#pragma once

#include "schema/naming.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct symbol_file;

// Takes the descriptor. `path` is where the file was loaded from, and so where to look for its
// debug file. NULL if it is not ELF.
struct symbol_file *symbol_file_open(int descriptor, const char *path);
void symbol_file_close(struct symbol_file *file);

// Until this is called, names come from symbol tables alone. False if there are no lines.
bool symbol_file_read_lines(struct symbol_file *file);

// The memory that reading them would take at once.
int64_t symbol_file_bytes_for_lines(struct symbol_file *file);

// Whether its debug file has been written to since it was opened.
bool symbol_file_changed(const struct symbol_file *file);

// The functions that hold `address`, as struct symbol, from the innermost inlined one outwards.
GArray *symbol_file_lookup(struct symbol_file *file, uint64_t address);

// The function or variable that covers `address`, demangled, or NULL.
char *symbol_file_name_at(struct symbol_file *file, uint64_t address);

// Calls `visit` for each function and variable that it defines or imports.
void symbol_file_visit_names(struct symbol_file *file,
                             void (*visit)(const char *name, bool is_defined, void *context),
                             void *context);

// Whether `text` is among its constants.
bool symbol_file_mentions(struct symbol_file *file, const char *text);

typedef struct symbol_file SymbolFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolFile, symbol_file_close)
