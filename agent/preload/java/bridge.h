// All that libtenure.so and libtenure-jvm.so know of each other. They are built together.
#pragma once

#include "ledger/kind.h"
#include "ledger/ledger.h"

#include <stddef.h>

#define JAVA_LIBRARY_FILE "tenure/libtenure-jvm.so" // Relative to libtenure.so.
#define JAVA_LIBRARY_ENTRY "tenure_jvm_attach"

struct java_stack {
    uint32_t depth;
    bool truncated;
    // A JDBC driver is at work. If this is the call that makes a statement or a connection,
    // `acquirer` names it, and the frames start at its caller.
    bool in_driver;
    const char *acquirer;
    uint32_t frames[LEDGER_MAX_DEPTH];
};

// What HotSpot's own tables say. Offsets are -1, and the rest zero, where they do not.
struct hotspot_facts {
    ptrdiff_t thread_state_offset;
    const volatile unsigned *collections; // Raised as each collection starts.
    bool collects_concurrently;
    bool young_collections_keep_weak; // They take every weak reference for a strong one.
    bool checks_jni;
    uint64_t max_heap_bytes;
    const void *counters; // What jstat reads.
};

// What libtenure.so offers. Call the rest only between `begin` and `end`, which nest, and between
// which nothing that the thread allocates or opens is taken for the program's.
struct java_bridge {
    struct hotspot_facts hotspot;
    bool follows_heap;
    void (*begin)(void);
    void (*end)(void);
    void (*warn)(const char *const parts[]); // The parts, ending with NULL, make one sentence.

    // These return zero on failure.
    uint32_t (*add_frame)(const char *function, const char *file, uint32_t line);
    uint32_t (*intern_site)(enum kind kind, const struct java_stack *stack);

    // Sampled objects. The first returns their birth.
    uint32_t (*acquire)(uint32_t site, uint64_t count, uint64_t bytes);
    void (*release)(uint32_t site, uint32_t birth, uint64_t count, uint64_t bytes);

    // Labelled handles, under keys that the caller chooses.
    void (*open)(uint64_t key, enum kind kind, uint32_t site, enum ledger_label_format format,
                 const char *label);
    void (*relabel)(uint64_t key, const char *label);
    void (*mark_collected)(uint64_t key);
    void (*close)(uint64_t key);
};

// Gives the calling thread's Java stack, or returns false if it has none or may not ask now.
typedef bool java_stack_reader(enum kind kind, struct java_stack *stack);

// JAVA_LIBRARY_ENTRY, called once by the thread that created the JVM. NULL if there are no stacks.
typedef java_stack_reader *java_attacher(void *vm, const struct java_bridge *bridge);
