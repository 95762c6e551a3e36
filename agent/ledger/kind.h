// The kinds of handle, and the resources that they use up. A new kind needs a row and its hooks; a
// new resource needs a row, and the recorder to write its limit.
#pragma once

#include <stdbool.h>

// Ledgers and history blobs hold these numbers: append, never renumber.
enum kind {
    KIND_NONE, // A vacant row, or a stack that only says where a socket was last used.
    KIND_HEAP,
    KIND_MMAP,
    KIND_SOCKET,
    KIND_FILE,
    KIND_STATEMENT,
    KIND_CONNECTION,
    KIND_RESULT,
    KIND_LEASE,
    KIND_THREAD,
    KIND_OBJECT,
    KIND_BUFFER,
    KIND_LOADER,
    KIND_ZOMBIE,
    KIND_WATCH,
    KIND_SEGMENT,
    KIND_DELETED,
    KIND_COUNT
};

// What a process can run out of. Recordings hold the names, not these numbers.
enum resource {
    RESOURCE_MEMORY,
    RESOURCE_DESCRIPTORS,
    RESOURCE_OBJECTS,
    RESOURCE_DIRECT_MEMORY,
    RESOURCE_METASPACE,
    RESOURCE_THREADS,
    RESOURCE_PROCESSES,
    RESOURCE_MAPPINGS,
    RESOURCE_WATCHES,
    RESOURCE_SEGMENTS,
    RESOURCE_SHARED_MEMORY,
    RESOURCE_DISK,
    RESOURCE_UNKNOWN, // A later version's.
    RESOURCE_COUNT
};

struct resource_traits {
    const char *name;      // As in table `process_limit`.
    const char *adjective; // As in "its descriptor limit".
    const char *title;     // Of a runtime's heap, as in "the Java heap".
    enum kind measure;     // Unless samples have a column for its use, that is this kind's total
    const char *counter;   // or this one of the runtime's counters.
    bool counted;          // In handles. The others are in bytes.
    int spare;             // A counted one has run out when no more than this is left.
};

// How many handles that gather at one place are too many: see judge/evidence.c.
enum pile_rule {
    PILE_BY_LABELS,      // The more alike their labels, the fewer.
    PILE_PER_CONNECTION, // Likewise, but each connection may cache a copy.
    PILE_BY_COUNT,       // Alike or not.
    PILE_UNLESS_RUNNING, // A pool's are running, so far fewer will do if they have finished.
    PILE_OF_DOZENS,      // A program may well gather a few, one by one.
    PILE_ONLY_IF_HUGE,
    PILE_NEVER, // Only their bytes matter.
};

// What its handles' states and ages are examined for: see judge/diagnosis.c.
enum diagnoses {
    DIAGNOSE_HANDLES,
    DIAGNOSE_SOCKETS,
    DIAGNOSE_LEASES,
    DIAGNOSE_THREADS,
    DIAGNOSE_NOTHING
};

// The first three and `column` are required. The rest default to what suits a library's handle.
struct kind_traits {
    const char *name;
    const char *singular;
    const char *plural;
    const char *column; // Its heading in `tenure stat -handles`.
    int column_width;
    const char *chart;      // Its chart's title, if not the plural.
    const char *releaser;   // Unless model/releaser.c knows one for the call that acquired it.
    enum resource resource; // What it uses up.
    enum pile_rule pile;
    enum diagnoses diagnoses;
    int owner_rank;      // Of two kinds that grow together, the higher owns the lower.
    enum kind made_from; // A program that was seen to have one of those could be seen to have this.
    bool labelled;       // Each handle is a ledger row. The other kinds are only tallied in cells.
    bool sized;          // It is judged by its bytes, which count towards the generations.
    bool inherited;      // A forked child holds it too.
    bool plain;      // The system hands it out, so any library may wrap it in a type of its own.
    bool descriptor; // Each is one.
    bool has_peer;   // Its label is the other end, and its use is timed.
    bool has_sql;    // As its label.
    bool paged;      // Address space, which may be only reserved, or be a runtime's heap.
    bool has_stack;  // All have the same bytes, which so say no more than their count.
    bool borrowed;   // From a pool, whose caller is the one to return it.
    bool collected;  // A runtime's objects: sampled, named by class and freed by its collector.
    bool awaits_collector; // Each is counted until a collector finds it unreachable.
};

extern const struct kind_traits kind_traits[KIND_COUNT];
extern const struct resource_traits resource_traits[RESOURCE_COUNT];

// Ignores letter case. KIND_NONE for an unknown name.
enum kind kind_named(const char *name);
enum resource resource_named(const char *name);

// Blocks and objects, which have a size and nothing else. Profiles show these unless asked.
static inline bool kind_is_allocation(enum kind kind)
{
    return kind_traits[kind].sized && !kind_traits[kind].labelled;
}

// The resource beside whose use its bytes are weighed.
static inline enum resource kind_weighed_in(enum kind kind)
{
    enum resource resource = kind_traits[kind].resource;
    return resource_traits[resource].counted ? RESOURCE_MEMORY : resource;
}

static inline bool kind_is_plain_memory(enum kind kind)
{
    return kind == KIND_HEAP || kind_traits[kind].collected;
}
