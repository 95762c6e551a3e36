// The recording, as the recorder writes it.
//
// A round's writes are one transaction. If it fails, the ids that it handed out are taken back and
// the processes in it are marked to be written afresh, so recording resumes when there is room.
#pragma once

#include "recorder/probes/probes.h"
#include "recorder/symbols/names.h"
#include "schema/sql.h"

// What the store knows of a process.
struct stored_process {
    int64_t row;
    bool rewrite; // A transaction with its figures in it was rolled back.
    uint32_t last_site_number;
    uint32_t thinned_at;
    unsigned history_coarseness;
    GArray *frames;     // By the ledger's ids, as indexes into the catalog. Or NULL.
    GHashTable *stacks; // The catalog's, by site id. Or NULL.
};

enum { RESERVE_PAGES = 8 }; // Of a capped recording, for saying that it is full.

struct store {
    struct run *run;
    char *path;                  // Absolute.
    struct recording *recording; // NULL while closed.
    int64_t run_row;
    int64_t run_started_at;
    int64_t max_bytes;
    int reserve; // Disk space that is given up so that a full disk can be recorded.

    GHashTable *awaiting; // Processes to be written again when the symboliser has answered.
    bool names_unsaved;   // It has answered since the last commit.
    bool said_names_due;  // The recording has warnings that names are yet to come.
    struct catalog *catalog;
    GByteArray *blob;          // Scratch space.
    GPtrArray *new_ids;        // Where the open transaction's row ids are kept.
    unsigned coarseness;       // How much further history is thinned to fit `max_bytes`.
    int64_t next_search_bytes; // Until it is this full, a search for room would find little.
    bool overflowed; // This round did not fit in the usual room, and is being tried again.

    // For rotation.c.
    struct recording *former; // The file before this one, until it is complete and carried over.
    bool starting_over;       // Nothing has been committed to this one yet.
    int64_t checkpoint_us;    // When the next is due.
    struct notice *rotation_notice;

    struct notice *notice;
    char *trouble;      // The first failure.
    int64_t retry_us;   // While failing: when to try the figures again,
    int64_t backoff_us; // and how long that wait is.
    int64_t locked_since_us;
};

struct store *store_new(struct run *run, const char *path, GError **error);

// Commits all that is new. False if another writer has the lock, so that it must be tried again.
// With `last_chance`, figures are tried even though they failed a moment ago.
bool store_round(struct store *store, bool last_chance);

void store_checkpoint(struct store *store);

// Leaves one complete file. The next round that has something to write opens it again.
void store_close(struct store *store);

// For the recorder's exit.
void store_end(struct store *store);

// Has the process's observation written again once more names are known. False if it may not
// wait, as one of a crowd of ended children.
bool store_await_names(struct store *store, struct process *process);

// Whether that is still to happen, so that the process must be kept.
bool store_awaits_names(const struct store *store, const struct process *process);

// Whether a reader who has waited this long should wait on for names.
bool store_is_naming(const struct store *store, int64_t waited_us);

// For a process that retires.
void store_forget(struct process *process);

// Sets `*id` to the row just inserted, until and unless the transaction is rolled back.
void store_take_id(struct store *store, int64_t *id);
