// The kinds of handle. A new kind needs a row here and its hooks.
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
    KIND_COUNT
};

struct kind_traits {
    const char *name;
    const char *singular;
    const char *plural;
    bool labelled;  // Each handle is a ledger row. The other kinds are only tallied in cells.
    bool sized;     // Its bytes are memory, and count towards the generations.
    bool inherited; // A forked child holds it too.
};

extern const struct kind_traits kind_traits[KIND_COUNT];

// Ignores letter case. KIND_NONE for an unknown name.
enum kind kind_named(const char *name);
