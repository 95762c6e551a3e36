// What the symboliser has said about each module, and what it has yet to be asked. No call waits:
// one that lacks its answer queues a question, and a round follows when the answer has come. A
// process whose answers were spoilt gets a warning, even if it has ended by then.
#pragma once

#include "recorder/symbols/modules.h"
#include "schema/naming.h"
#include "symboliser/protocol.h"

// One address. It stays where it is for as long as its module does.
struct lookup {
    uint64_t address;
    struct symbol *symbols; // Their text is interned.
    uint32_t count;
    enum { LOOKUP_NEW, LOOKUP_ASKED, LOOKUP_ANSWERED, LOOKUP_SPOILT } state;
};

// `room` gives the bytes of memory that are left, which the symboliser must keep within.
struct names *names_new(struct run *run, int64_t (*room)(void));
void names_end(struct names *names);

// For a module that is about to be freed. Its frames' lookups are their owner's to clear.
void names_forget(struct module *module);
void lookup_clear(struct lookup *lookup);

// The lookup joins names_answered when it gains names.
void names_want_frame(struct process *process, struct module *module, struct lookup *lookup);

// False until it is known. `*name` is NULL if no variable is there.
bool names_global(struct process *process, struct module *module, uint64_t address,
                  const char **name);

// False until it is known what its program has linked in, as the LINKED_ flags.
bool names_linked_in(struct process *process, unsigned *flags);

// Sends the next question, unless one is out.
void names_ask(struct names *names);

// The frames that have gained names. The caller empties the array.
GPtrArray *names_answered(struct names *names);

// Whether any answer has come since the last call.
bool names_take_news(struct names *names);

// For how long answers have been due without a break, or -1 if none is.
int64_t names_due_for_us(const struct names *names);

// Calls `visit` for each process that lacks an answer, perhaps more than once.
void names_visit_askers(const struct names *names, GHFunc visit, void *context);

// Whether a download has begun lately and is worth waiting for.
bool names_fetching(const struct names *names);

static inline bool lookup_is_done(const struct lookup *lookup)
{
    return lookup->state >= LOOKUP_ANSWERED;
}
