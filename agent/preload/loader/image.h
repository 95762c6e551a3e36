// Reads and patches an ELF object as the loader has mapped it. Unlike dlsym and dladdr, nothing
// here allocates, locks or touches dlerror. The caller knows that the object stays loaded.
#pragma once

#include "preload/base/base.h"

#include <link.h>

struct image {
    const struct link_map *map;
    uintptr_t start;
    uintptr_t end;
    const Elf64_Phdr *segments;
    size_t segment_count;
};

const struct link_map *image_of_agent(void);
const struct link_map *image_of_libc(void);

// The head of the loader's list.
const struct link_map *image_of_program(void);

// Whether dlopen brought the agent, so that the loader binds nothing to it.
bool image_agent_came_late(void);

// False while the loader has not finished with the object.
bool image_open(const struct link_map *map, struct image *image);

static inline bool image_contains(const struct image *image, uintptr_t address)
{
    return address - image->start < image->end - image->start;
}

// What the object defines for a reference to that version, or to the default one if it is NULL.
const Elf64_Sym *image_find_symbol(const struct link_map *map, const char *name,
                                   const char *version);

// The default version of a function that the object exports, or NULL.
const Elf64_Sym *image_find_function(const struct link_map *map, const char *name);
void *image_function_address(const struct link_map *map, const Elf64_Sym *symbol);

// Makes all later lookups of `name` in the object, in any version, yield `replacement`.
bool image_redirect_function(const struct image *image, const char *name, void *replacement);

// Calls `visit` for each word in which the loader has put, or will put, a named symbol's address.
// What it returns, unless NULL, is stored there.
typedef void *image_import_visitor(const char *name, uintptr_t value, void *context);
void image_rebind_imports(const struct image *image, image_import_visitor *visit, void *context);

// Calls `visit` for every relocation. `name` is its symbol's, or empty.
typedef void image_relocation_visitor(const Elf64_Rela *relocation, const char *name,
                                      void *context);
void image_visit_relocations(const struct link_map *map, image_relocation_visitor *visit,
                             void *context);

// Returns the length, or zero if it has none.
size_t image_build_id(const struct image *image, const uint8_t **bytes);
