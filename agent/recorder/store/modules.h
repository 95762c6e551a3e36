// The ELF files of a run, shared by its processes. Each is opened as soon as it is defined, so a
// file that is replaced or deleted later still gives its own names.
#pragma once

#include "recorder/process.h"
#include "recorder/symbols/symbol_file.h"

#include <sys/stat.h>

struct module {
    struct modules *modules;
    char *path; // Valid UTF-8.
    char *build_id;
    int64_t row;
    unsigned users;
    unsigned linked_in; // For blind_spots.c.

    int file; // Or -1.
    struct stat opened_as;
    int64_t verified_us;
    struct symbol_file *symbols;
    bool fetch_started;
};

struct modules *modules_new(struct recorder *recorder);

struct module *module_acquire(struct modules *modules, struct process *process,
                              const struct module_definition *definition);
void module_release(struct module *module);

// One that has no file, such as a Java archive.
struct module *module_named(struct modules *modules, const char *name);

// NULL if the right file is not to be had.
struct symbol_file *module_symbols(struct module *module);

// Starts a download of its debug file, if it lacks one and debuginfod is configured.
void module_fetch_debug_file(struct module *module);

// Whether a download has begun lately and is worth waiting for.
bool modules_fetching(const struct modules *modules);

// The modules whose downloads have ended. The caller empties the array.
GPtrArray *modules_fetched(struct modules *modules);
