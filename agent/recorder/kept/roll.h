// A roll is the handles of one kind that only the kernel can list. The agent says where each was
// made; a roll call says which are still there.
#pragma once

#include "recorder/probes/survey.h"
#include "recorder/process/process.h"
#include "recorder/tally/handles.h"

struct roll_entry {
    uint64_t key;
    struct site *site;     // NULL if nothing saw it made.
    char *label;           // Until it has a handle.
    struct handle *handle; // NULL unless it is counted.
    uint64_t identity;     // Tells apart the things that have had this key. Zero until it answers.
    unsigned answered;     // The last call that it did,
    unsigned streak;       // and how many in a row since `identity` changed.
    int descriptor;        // It goes when this is closed. Or -1.
};

struct roll {
    struct process *process;
    enum kind kind;
    GHashTable *entries; // By key. NULL until there is one.
    unsigned call;
    struct survey survey;
};

// Takes the agent's word on where one was made. `label` may be empty.
void roll_expect(struct roll *roll, uint64_t key, struct site *site, const char *label);

// A call lies between these two, unless the first says that it is not due. Those that did not
// answer are then dropped.
bool roll_begin(struct roll *roll);
void roll_end(struct roll *roll);

struct roll_entry *roll_answer(struct roll *roll, uint64_t key, uint64_t identity);

// Counts one that has answered. If it has no site, it waits for a second call, by which time the
// agent's word has come. `label` may be NULL, and the agent's is preferred.
void roll_count(struct roll *roll, struct roll_entry *entry, int64_t bytes, const char *label);

void roll_drop(struct roll *roll, uint64_t key);

// Drops those whose descriptors the process no longer has.
void roll_drop_closed(struct roll *roll);
void roll_clear(struct roll *roll);

static inline bool roll_is_empty(const struct roll *roll)
{
    return !roll->entries || g_hash_table_size(roll->entries) == 0;
}

// How many are counted, and their bytes.
struct kind_total roll_total(const struct roll *roll);
