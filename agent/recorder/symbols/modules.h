// The ELF files of a run, shared by its processes. Each is opened as soon as it is defined, so a
// file that is replaced or deleted later still gives its own names.
#pragma once

#include "recorder/process/process.h"
#include "recorder/tally/reader.h"

#include <sys/stat.h>

struct module {
    char *path; // Valid UTF-8.
    char *build_id;
    int64_t row;
    unsigned users;
    bool is_recent; // It has been released since the last sweep.
    bool is_interpreter;
    struct module_names *names; // For names.c.

    int file; // Or -1.
    struct stat opened_as;
    bool was_overwritten;
    bool is_downloaded; // `file` is its debug file.
};

// Where a module was loaded.
struct placement {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    struct module *module;
};

// Those of one process.
struct loaded_modules {
    GPtrArray *by_id;   // The ledger's ids.
    GArray *placements; // Of struct placement.
    struct module *program;
};

struct loaded_modules *modules_loaded_new(void);
struct module *modules_load(struct process *process, const struct module_definition *definition);
void modules_forget(struct process *process);

// These take NULL.
void module_hold(struct module *module);
void module_release(struct module *module);

static inline bool module_is_stale(const struct module *module)
{
    return module->users == 0 && !module->is_recent;
}

// Whether enough are new since the last sweep.
bool modules_want_sweep(void);

// Frees those that are stale, each after a call of `forget`.
void modules_sweep(void (*forget)(struct module *module));

// One that has no file, and that a runtime names.
struct module *module_named(const char *name);

// False if its file has been written to since the last call. The file is then kept only if its
// build-id shows that it is still the module.
bool module_verify(struct module *module);

// Takes the descriptor of its debug file.
void module_use_download(struct module *module, int file);
