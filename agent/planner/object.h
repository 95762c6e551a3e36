// The functions of an ELF file, from its symbol table or its debug file's. Addresses are the
// file's own. The planner reads one file and ends, so nothing here is freed.
#pragma once

#include "arch/patching.h"

#include <gelf.h>
#include <glib.h>

// Code between two symbols is one too, and has no names.
struct function {
    struct arch_code code; // With the padding that follows it.
    guint index;
    struct name *names;
    GArray *references; // See references.h.
};

struct name {
    const char *text;
    bool is_local;
    bool is_private; // The compiler knew all its callers.
    bool is_merged;  // Link-time optimisation may have mixed other files' code into it.
    struct function *function;
    struct name *alias;    // The function's next name.
    struct name *namesake; // The next with this text.
};

struct object {
    Elf *elf;
    Elf *debug;           // The same, unless it has a debug file.
    Elf *named;           // Whichever has the symbols.
    bool has_symbols;     // Otherwise only the names that it exports are known.
    GPtrArray *functions; // In order of address.
    GArray *names;
    GHashTable *by_text;
};

// NULL if it is not ELF. `path` says where to look for its debug file.
struct object *object_open(int descriptor, const char *path);

// False only if no name matches the pattern. It is quick, and needs no functions to be read.
bool object_may_name(const struct object *object, const char *pattern);

// Comes before all that follows. False if there is no code.
bool object_read_functions(struct object *object);

// The first of that name, or NULL.
struct name *object_find(const struct object *object, const char *text);
struct function *object_function_at(const struct object *object, uint64_t address);

// What the file loads from `address` to the end of that segment: perhaps nothing.
struct arch_code object_bytes_at(const struct object *object, uint64_t address);

const char *function_name(const struct function *function);

// Whether any of its names matches any of the patterns, which may have * in them and end with NULL.
bool function_is_named(const struct function *function, const char *const *patterns);

// The function that the compiler made this one from, as NAME is to NAME.part.0, or NULL.
struct name *object_origin_of(const struct object *object, const struct name *name);

// Whether it is just the rarely run part of another, into which it jumps back.
bool function_is_cold_part(const struct function *function);
