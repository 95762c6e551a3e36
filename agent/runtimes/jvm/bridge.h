// All that libtenure.so and libtenure-jvm.so know of each other. They are built together.
#pragma once

#include "preload/services/services.h"
#include "runtimes/jvm/figures.h"
#include "runtimes/jvm/frame_layout.h"

#define JAVA_LIBRARY_FILE "tenure/libtenure-jvm.so" // Relative to libtenure.so.
#define JAVA_LIBRARY_ENTRY "tenure_jvm_attach"

struct java_stack {
    struct runtime_stack calls;
    // A JDBC driver is at work. If this is the call that makes a statement or a connection,
    // `acquirer` names it, and the frames start at its caller.
    bool in_driver;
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
    uint64_t figures[FIGURE_COUNT];
    struct frame_layout frames;
    // Has the next block that the JVM allocates in this thread counted under this stack.
    void (*expect_block)(const struct runtime_stack *stack);
};

// Gives the calling thread's Java stack, or returns false if it has none or may not ask now.
typedef bool java_stack_reader(enum kind kind, struct java_stack *stack);

// JAVA_LIBRARY_ENTRY, called once by the thread that created the JVM. NULL if there are no stacks.
typedef java_stack_reader *java_attacher(void *vm, const struct services *services,
                                         const struct hotspot_facts *facts);
