#include "ledger/kind.h"

#include <strings.h>

const struct kind_traits kind_traits[KIND_COUNT] = {
    [KIND_NONE] = {"none", "use", "uses"},
    [KIND_HEAP] = {"heap", "block", "blocks", "HEAP", 9, .chart = "Heap", .releaser = "free",
                   .pile = PILE_NEVER, .sized = true, .plain = true},
    [KIND_MMAP] = {"mmap", "mapping", "mappings", "MMAP", 5, .releaser = "munmap",
                   .pile = PILE_ONLY_IF_HUGE, .owner_rank = 20, .labelled = true, .sized = true,
                   .plain = true, .paged = true},
    [KIND_SOCKET] = {"socket", "socket", "sockets", "SOCK", 5, .releaser = "close",
                     .resource = RESOURCE_DESCRIPTORS, .pile = PILE_BY_COUNT,
                     .diagnoses = DIAGNOSE_SOCKETS, .owner_rank = 40, .labelled = true,
                     .inherited = true, .plain = true, .descriptor = true, .has_peer = true},
    [KIND_FILE] = {"file", "file", "files", "FILE", 5, .releaser = "close",
                   .resource = RESOURCE_DESCRIPTORS, .owner_rank = 30, .labelled = true,
                   .inherited = true, .plain = true, .descriptor = true},
    [KIND_STATEMENT] = {"statement", "statement", "statements", "STMT", 7,
                        .pile = PILE_PER_CONNECTION, .owner_rank = 70, .made_from = KIND_CONNECTION,
                        .labelled = true, .inherited = true, .has_sql = true},
    [KIND_CONNECTION] = {"connection", "connection", "connections", "CONN", 5,
                         .resource = RESOURCE_DESCRIPTORS, .owner_rank = 90, .labelled = true,
                         .inherited = true},
    [KIND_RESULT] = {"result", "result", "results", "RES", 5, .owner_rank = 60,
                     .made_from = KIND_CONNECTION, .labelled = true, .inherited = true},
    [KIND_LEASE] = {"lease", "lease", "leases", "LEASE", 6, .diagnoses = DIAGNOSE_LEASES,
                    .owner_rank = 80, .labelled = true, .inherited = true, .borrowed = true},
    [KIND_THREAD] = {"thread", "thread", "threads", "THR", 4,
                     .releaser = "pthread_join or pthread_detach", .pile = PILE_UNLESS_RUNNING,
                     .diagnoses = DIAGNOSE_THREADS, .owner_rank = 50, .labelled = true,
                     .has_stack = true},
    [KIND_OBJECT] = {"object", "object", "objects", "OBJ", 9, .resource = RESOURCE_OBJECTS,
                     .pile = PILE_NEVER, .owner_rank = 10, .sized = true, .collected = true},
    [KIND_BUFFER] = {"buffer", "direct buffer", "direct buffers", "DIRECT", 9,
                     .resource = RESOURCE_DIRECT_MEMORY, .pile = PILE_NEVER, .owner_rank = 25,
                     .labelled = true, .sized = true, .awaits_collector = true},
    [KIND_LOADER] = {"loader", "class loader", "class loaders", "LOADER", 6,
                     .resource = RESOURCE_METASPACE, .pile = PILE_OF_DOZENS, .owner_rank = 100,
                     .labelled = true, .awaits_collector = true},
    [KIND_ZOMBIE] = {"zombie", "zombie", "zombies", "ZOMB", 5, .releaser = "waitpid",
                     .resource = RESOURCE_PROCESSES, .pile = PILE_BY_COUNT,
                     .diagnoses = DIAGNOSE_NOTHING, .owner_rank = 25, .labelled = true,
                     .plain = true},
    [KIND_WATCH] = {"watch", "watch", "watches", "WATCH", 6, .releaser = "inotify_rm_watch",
                    .resource = RESOURCE_WATCHES, .diagnoses = DIAGNOSE_NOTHING, .owner_rank = 25,
                    .labelled = true, .plain = true},
    [KIND_SEGMENT] = {"shm", "segment", "segments", "SHM", 4, .chart = "Shared memory",
                      .releaser = "shmctl(IPC_RMID)", .owner_rank = 32, .labelled = true,
                      .sized = true, .plain = true},
    [KIND_DELETED] = {"deleted", "deleted file", "deleted files", "DEL", 4, .releaser = "close",
                      .resource = RESOURCE_DISK, .diagnoses = DIAGNOSE_NOTHING, .owner_rank = 35,
                      .labelled = true, .sized = true, .plain = true},
};

const struct resource_traits resource_traits[RESOURCE_COUNT] = {
    [RESOURCE_MEMORY] = {"memory", "memory"},
    // A pipe or a socket pair fails before the very last is taken.
    [RESOURCE_DESCRIPTORS] = {"descriptors", "descriptor", .counted = true, .spare = 2},
    // Measured by what survives collections, since its use as a whole is mostly garbage.
    [RESOURCE_OBJECTS] = {"java heap", "java heap", "Java heap", .measure = KIND_OBJECT},
    [RESOURCE_DIRECT_MEMORY] = {"direct memory", "direct memory", .measure = KIND_BUFFER},
    [RESOURCE_METASPACE] = {"metaspace", "metaspace", .counter = "MC"},
    [RESOURCE_THREADS] = {"threads", "thread", .measure = KIND_THREAD, .counted = true},
    [RESOURCE_PROCESSES] = {"processes", "process", .measure = KIND_ZOMBIE, .counted = true},
    // One call may need to split a mapping in three.
    [RESOURCE_MAPPINGS] = {"mappings", "mapping", .measure = KIND_MMAP, .counted = true,
                           .spare = 2},
    [RESOURCE_WATCHES] = {"watches", "inotify watch", .measure = KIND_WATCH, .counted = true},
    [RESOURCE_SEGMENTS] = {"segments", "segment", .measure = KIND_SEGMENT, .counted = true},
    [RESOURCE_SHARED_MEMORY] = {"shared memory", "shared memory", .measure = KIND_SEGMENT},
    [RESOURCE_DISK] = {"disk space", "disk space", .measure = KIND_DELETED},
    [RESOURCE_UNKNOWN] = {"", ""},
};

enum resource resource_named(const char *name)
{
    enum resource resource = 0;
    while (resource < RESOURCE_UNKNOWN && strcasecmp(name, resource_traits[resource].name) != 0)
        resource++;
    return resource;
}

enum kind kind_named(const char *name)
{
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
        if (strcasecmp(name, kind_traits[kind].name) == 0)
            return kind;
    return KIND_NONE;
}
