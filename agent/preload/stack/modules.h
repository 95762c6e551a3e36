// Numbers the objects that have been loaded. An object that comes back to the same place gets its
// old number, and so its old frames and sites. A forked child keeps the numbers.
#pragma once

#include "preload/loader/image.h"

#include <string.h>

struct thread;

// Defines the module if it is new. Zero if that fails.
uint32_t modules_find(struct thread *thread, const struct link_map *map);

bool modules_is_loaded(uint32_t module);

// The name of its file, without the folder.
const char *modules_file_name(uint32_t module);

// Whether that is `stem` and at most a version, as in "python3.11".
static inline bool modules_is_called(uint32_t module, const char *stem)
{
    const char *name = modules_file_name(module);
    size_t length = strlen(stem);
    return strncmp(name, stem, length) == 0 && !name[length + strspn(name + length, ".0123456789")];
}

// Without the loader's lock, an object that has been replaced by another may be missed.
void modules_retire_unloaded(bool loader_is_locked);

// Defines the loaded modules again, in a forked child's ledger.
void modules_publish_loaded(struct thread *thread);

// Makes sure that this process's ledger defines the module.
bool modules_publish(struct thread *thread, uint32_t module);
