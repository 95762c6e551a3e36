// What a scan knows of a process. It is a copy, so a scan's thread shares nothing with the main
// one.
#pragma once

#include "recorder/probes/probes.h"
#include "support/ranges.h"

#include <stdatomic.h>

enum area_kind {
    AREA_GLOBALS,
    AREA_LIBC_GLOBALS, // These hold the allocator's pointers too.
    AREA_TLS,          // The first thread's. Any other thread's lies in its stack.
    AREA_MAIN_STACK,
    AREA_STACK,
    AREA_MAPPING, // The program's own, or a file's.
    AREA_UNKNOWN,
    AREA_GLIBC_HEAP,
    AREA_AGENT_GLOBALS, // They point to what the loader holds too.
    AREA_ALLOCATOR,     // Another allocator's, or the header of one of glibc's arenas.
    AREA_TENURE,
};

enum scan_mode { SCAN_CONCURRENT, SCAN_PAUSED, SCAN_EXIT };

struct scan_target {
    pid_t pid;
    pid_t proc_pid;
    int memory; // Descriptors of its own, or -1.
    int maps;
    int pagemap;
    struct ledger_layout layout;
    struct runtime_status runtimes[RUNTIME_COUNT];
    GArray *claims;          // Ranges whose area_kind is known from the ledger.
    bool has_uncounted_heap; // It was forked, or tenure was attached to it.
    bool other_allocator;    // jemalloc, tcmalloc or mimalloc is loaded.

    // A scan sets the rest.
    enum scan_mode mode;
    uint32_t tick; // Blocks born in it or later are never called lost.
    bool single_threaded;
    uint32_t max_blocks;
    int64_t descriptors;
    // With another allocator: its own sites and the loader's, whose blocks hang from its memory.
    GHashTable *runtime_sites;
    struct search_result *earlier; // Or NULL.
    int64_t allowance_ns;          // CPU time after which no optional pass is made; zero for any.
    atomic_bool abandoned;         // The main thread no longer wants the result.
};

bool target_has_other_allocator(const struct process *process);

void target_init(struct scan_target *target, struct process *process);
void target_find_runtime_sites(struct scan_target *target, struct process *process);
// Whether a site's stack has no frame of a runtime's language, and allocates deep inside this
// library. What its entry points allocate is their callers'.
bool target_is_librarys_site(const struct process *process, uint32_t id, const char *library);

void target_clear(struct scan_target *target);

typedef struct scan_target ScanTarget;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScanTarget, target_clear)
