// Notes an OutOfMemoryError where the recorder finds it, even if the JVM dies at once.
#pragma once

#include "ledger/walks.h"

#include <string.h>

// Only the start of the message is kept, which is the error's kind. It need not be terminated.
// The first of HotSpot's own, as for a full heap, replaces any kind that a program may live with.
static inline void exhaustion_note(struct ledger_exhaustion *shared, const char *message,
                                   size_t bytes, bool is_grave)
{
    if (shared->count == 0 || (is_grave && !shared->is_grave)) {
        char kind[sizeof shared->kind] = "";
        for (size_t i = 0; i < bytes && i + 1 < sizeof kind && !strchr(":\n", message[i]); i++)
            kind[i] = message[i];
        memcpy(shared->kind, kind, sizeof kind);
        shared->is_grave = is_grave;
    }
    shared->count++;
}
