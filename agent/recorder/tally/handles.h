// The labelled handles of one process: a mirror of the ledger's rows, plus the descriptors that
// were found only in /proc, grouped by site.
#pragma once

#include "recorder/tally/sites.h"

struct counted_label {
    int64_t live;
    char text[];
};

// Negative numbers are unknown.
struct socket_activity {
    const char *state;
    int64_t unread_bytes;
    int64_t used_at;
    int8_t awaiting_reply;
    bool written; // Since the last census.
    bool is_multipath;
    uint32_t segments_sent;
    uint32_t segments_received;
    // For probes/stalls.c. Times are by the recorder's clock, and zero if there is none.
    int64_t heard_us;
    int64_t owed_since_us;     // The first send that nothing has followed, to within a census.
    uint32_t unanswered;       // Segments since then.
    uint32_t prompt_replies;   // Segments that soon followed a send,
    uint32_t unasked;          // and censuses at which the peer had spoken unasked.
    uint32_t credited_replies; // `prompt_replies` and the handle's `use_site`, when last looked at.
    uint32_t credited_site;
    bool requests_piled; // It has sent many in a row, to a peer that used to answer each.
};

struct handle {
    GList link;        // In its group.
    struct site *site; // NULL once it has been found closed, while its row still stands.
    int64_t serial;
    struct counted_label *label;
    uint32_t slot; // Zero if it has no row.
    uint32_t sequence;
    uint32_t birth;
    uint64_t born_ns;     // By the recorder's clock,
    uint64_t row_born_ns; // and by the process's.
    uint64_t key;
    int64_t bytes;
    int descriptor; // Or -1.
    pid_t thread_id;
    uint32_t use_site;
    uint32_t use_tick;
    uint8_t flags; // ledger_row_flags.
    uint8_t role;  // ledger_socket_role.
    uint8_t pool;  // With ROW_FOLLOWED: see ledger/demand.h.
    bool label_is_from_proc;
    bool was_named; // Its file was seen with a name, when a temporary one would have had none.
    bool stored;
    bool unsaved;
    uint64_t inode; // A socket's, once known.
    struct socket_activity activity;
};

struct handle_group {
    GQueue members;     // Oldest first.
    GHashTable *labels; // Text to struct counted_label.
    GArray *departed;   // Serials whose rows need deleting.
    bool members_unsaved;
    bool labels_unsaved;
};

struct handle_table {
    uint32_t last_writer; // The last site that was stored in table `socket_writer`.
    unsigned writers_stored;
    struct site_table *sites;
    bool keep_sql_literals;
    GPtrArray *pages;        // For each ledger page, NULL or its handles by slot.
    GHashTable *descriptors; // Number to handle.
    GPtrArray *arrivals;     // New in this observation.
    GPtrArray *grouped;      // The sites that have a group.
    int64_t last_serial;
    int64_t skew_ns;
    int64_t started_us;
};

struct handle_table *handles_new(struct site_table *sites, bool keep_sql_literals);
void handles_free(struct handle_table *table);

// `skew_ns` turns the process's monotonic clock into the recorder's.
void handles_set_clock(struct handle_table *table, int64_t skew_ns, int64_t started_us);

void handles_fold_row(struct handle_table *table, uint32_t slot, const struct ledger_row *row);

// Ends an observation: puts the arrivals in their groups.
void handles_settle(struct handle_table *table);

struct handle *handles_add_unseen(struct handle_table *table, enum kind kind, int descriptor,
                                  uint64_t born_ns, bool inherited);

// For one that has neither a row nor a descriptor. The caller must drop it before handles_free.
struct handle *handles_add_listed(struct handle_table *table, struct site *site, uint64_t born_ns);

// For a descriptor that was closed without a hook seeing it. The handle may be freed.
void handles_drop(struct handle_table *table, struct handle *handle);
void handles_drop_unseen(struct handle_table *table, uint32_t first, uint32_t last);

// `text` is valid UTF-8, or NULL.
void handle_set_label(struct handle *handle, const char *text);
void handle_mark_unsaved(struct handle *handle);
