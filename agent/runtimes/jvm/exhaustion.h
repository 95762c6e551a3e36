// Notes an OutOfMemoryError where the recorder finds it, even if the JVM dies at once.
#pragma once

#include "ledger/walks.h"

#include <string.h>

// Only the start of the message is kept, which is the error's kind. It need not be terminated.
static inline void exhaustion_note(struct ledger_exhaustion *shared, const char *message,
                                   size_t bytes)
{
    for (size_t i = 0; shared->count == 0 && i < bytes && i + 1 < sizeof shared->kind &&
                       !strchr(":\n", message[i]);
         i++)
        shared->kind[i] = message[i];
    shared->count++;
}
