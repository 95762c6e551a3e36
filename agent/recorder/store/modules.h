// The ELF files of a run, shared by its processes. Each is opened as soon as it is defined, so a
// file that is replaced or deleted later still gives its own names.
#pragma once

#include "recorder/process.h"

#include <sys/stat.h>

struct module {
    char *path; // Valid UTF-8.
    char *build_id;
    int64_t row;
    unsigned users;
    struct module_names *names; // For names.c.

    int file; // Or -1.
    struct stat opened_as;
    bool was_overwritten;
    bool is_downloaded; // `file` is its debug file.
};

struct modules *modules_new(void);

struct module *module_acquire(struct modules *modules, struct process *process,
                              const struct module_definition *definition);
void module_release(struct module *module);

// One that has no file, such as a Java archive.
struct module *module_named(struct modules *modules, const char *name);

// False if its file has been written to since the last call. The file is then kept only if its
// build-id shows that it is still the module.
bool module_verify(struct module *module);

// Takes the descriptor of its debug file.
void module_use_download(struct module *module, int file);
