// The parts of a round's transaction.
#pragma once

#include "recorder/store/store.h"

// The tables that have a column `process`. A NULL name ends the list.
extern const struct process_table {
    const char *name;
    bool is_rewritten; // From memory, for a process with `rewrite` set.
} process_tables[];

void write_process(struct store *store, struct process *process);

// With all its figures. Its children become its parent's.
void delete_process_row(struct store *store, int64_t row);

// The row of the process or of whichever it is recorded as, or zero. One that is retired may have
// been deleted since, or be in an earlier file.
int64_t find_process_row(struct store *store, struct process *process);

void write_remarks(struct store *store);

// Each of these stores part of a process's last observation.
void write_sites(struct store *store, struct process *process);
void write_handles(struct store *store, struct process *process);
void write_stalls(struct store *store, struct process *process); // After write_sites.
void write_sample(struct store *store, struct process *process);
void write_scan(struct store *store, struct process *process); // After write_sites.
void write_walk(struct store *store, struct process *process); // Likewise.
void write_residence(struct store *store, struct process *process);
void thin_process(struct store *store, struct process *process);

// Thins and deletes until the recording fits its cap, if that can be done.
void enforce_max_size(struct store *store);

// The stacks and frames of a run, each named and stored once for all its processes.
struct catalog *catalog_new(void);

// Stores the site's stack if it is not yet.
int64_t catalog_stack_row(struct store *store, struct process *process, uint32_t site_id);

// The same for a stack that only says where a handle was used. Zero if there is none.
int64_t use_stack_row(struct store *store, struct process *process, uint32_t use_site);

// Between transactions. Once enough is new, forgets the stacks, frames and modules that no process
// has used since the last time, so a program that runs often is not named again and again.
void catalog_sweep(struct store *store);

// Has rows stored again when they are next needed: all, or those that have been deleted.
void catalog_forget_rows(struct store *store, bool all);

// Whether an answer of the symboliser leaves anything to store.
bool catalog_expects_names(const struct store *store);

// Stores the names that have come since the last commit.
void catalog_write_names(struct store *store);
void catalog_note_committed(struct store *store);

// A count or a size. Only a damaged ledger can make one negative.
static inline struct sql_value sql_amount(int64_t amount)
{
    return sql_int(MAX(amount, 0));
}
