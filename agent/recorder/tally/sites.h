// What each site of one process holds. The work of an observation follows the sites that changed
// in it, plus those that still have young cohorts.
#pragma once

#include "recorder/tally/cohorts.h"
#include "recorder/tally/reader.h"

// Ids above the ledger's stand for handles that were found only in /proc.
#define SITE_UNSEEN(kind) (LEDGER_MAX_SITES + (uint32_t)(kind))

struct site {
    uint32_t id;
    uint32_t number; // In the recording; zero until it is first stored.
    enum kind kind;
    uint32_t due_tick; // When it must be looked at again though nothing touches it, or zero.
    bool touched;      // These say which of the table's lists it is on.
    bool waiting;
    bool unsaved;
    bool lagging; // Its stored counters are behind.

    struct balances balances;
    struct kind_total held;
    int64_t inherited;
    int64_t peak;
    int64_t peak_bytes;
    int64_t acquired;
    int64_t acquired_bytes;
    int64_t short_lived;
    int64_t old_released;       // Since its last history point.
    int64_t old_released_bytes; // In this observation.
    int64_t ageless_count;
    int64_t ageless_bytes;
    // In the latest tick: the most that one thread's peak plus its releases came to, and the
    // releases of all threads. Their difference is a peak that was certainly reached.
    int64_t eden_reach_bytes;
    int64_t eden_released_bytes;

    struct site *twin; // See sites_twin.
    struct handle_group *handles;
    struct stored_site *stored;
};

// A heap site that has never held anything at an observation. Most sites stay that way.
struct passing_site {
    int64_t acquired;
    int64_t acquired_bytes;
    int64_t peak_bytes;
};

struct site_table {
    struct reader *reader;
    uint32_t old_after_ticks;
    uint32_t tick;      // The current observation.
    uint64_t ages_lost; // The ledger's LOSS_AGES, when it was last acted on.
    GPtrArray *by_id;
    GArray *passing; // By id, for those that have no struct site.
    bool passing_changed;
    struct site *unseen[KIND_COUNT];
    GPtrArray *all;
    GPtrArray *touched;
    GPtrArray *waiting;
    GPtrArray *unsaved; // Sites whose rows need writing. The writer empties it.
    GArray *cohorts;    // Scratch space.
    unsigned noted;     // How many were stored though they held nothing.

    struct kind_total totals[KIND_COUNT];
    int64_t allocations; // These four are the heap's.
    int64_t allocated_bytes;
    int64_t promoted_bytes;
    int64_t peak_bytes;
};

struct site_table *sites_new(struct reader *reader, uint32_t old_after_ticks);
void sites_free(struct site_table *table);

// NULL if the ledger has no such site.
struct site *sites_find(struct site_table *table, uint32_t id);

// A site with the same id, and so the same stack, for what a site's handles have turned into.
struct site *sites_twin(struct site_table *table, struct site *site, enum kind kind);

// Starts tick `tick`, and has the reader visit all that changed before it.
void sites_observe(struct site_table *table, uint32_t tick, bool final);

void sites_fold_cell(struct site_table *table, const struct cell_change *change);
void sites_fold_ageless(struct site_table *table);

// Adds to or takes from one cohort.
void sites_change(struct site_table *table, struct site *site, struct cohort change);

// Brings the figures up to date with the changes so far, and lists what must be written.
void sites_settle(struct site_table *table, bool final);

void sites_mark_unsaved(struct site_table *table, struct site *site);
