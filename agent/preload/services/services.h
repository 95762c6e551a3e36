// What the agent does for a runtime: see stack/runtime.h. It is a table, so that it also serves a
// library that is loaded later.
#pragma once

#include "ledger/kind.h"
#include "ledger/walk_records.h"

struct runtime_stack {
    uint32_t depth;
    bool truncated;
    const char *acquirer; // The function that was called, or an object's type. May be NULL.
    uint32_t frames[LEDGER_MAX_DEPTH];
};

// Call the rest only between `begin` and `end`, which nest, and between which nothing that the
// thread allocates or opens is taken for the program's.
struct services {
    bool (*follows_heap)(void);
    bool (*was_attached)(void);
    void (*begin)(void);
    void (*end)(void);
    void (*warn)(const char *const parts[]); // The parts, ending with NULL, make one sentence.

    // What a runtime and the recorder tell each other. This one may be called at any time.
    struct ledger_runtime *(*shared)(enum runtime_id runtime);
    // Appends an event of `event->bytes`, and text after it. False if there is no room.
    bool (*publish)(const struct ledger_record *event, const char *text);

    // Names the present ledger, outside which sites and births mean nothing, or is zero after a
    // detach. Unless it is zero, no other ledger follows until `unpin`.
    uint64_t (*pin)(void);
    void (*unpin)(void);

    // These return zero on failure.
    uint32_t (*add_frame)(const char *function, const char *file, uint32_t line);
    uint32_t (*intern_site)(enum kind kind, const struct runtime_stack *stack);

    // Sampled objects. The first returns their birth.
    uint32_t (*acquire)(uint32_t site, uint64_t count, uint64_t bytes);
    void (*release)(uint32_t site, uint32_t birth, uint64_t count, uint64_t bytes);

    // Labelled handles, under keys that the caller chooses.
    void (*open)(uint64_t key, enum kind kind, uint32_t site, enum ledger_label_format format,
                 const char *label, uint64_t bytes, uint8_t flags);
    void (*relabel)(uint64_t key, const char *label);
    void (*set_flags)(uint64_t key, uint8_t flags); // Of enum ledger_row_flags.
    // Where a thread waits for the handle. `thread` only tells one from another.
    void (*note_waiter)(uint64_t key, uint32_t site, uint32_t thread);
    void (*close)(uint64_t key);
    // A block of the heap that is from now on counted as one of those handles.
    void (*disown_block)(const void *block);
};

extern const struct services agent_services;
