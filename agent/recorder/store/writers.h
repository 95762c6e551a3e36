// The parts of a round's transaction.
#pragma once

#include "recorder/store/store.h"

void write_process(struct store *store, struct process *process);
void write_late_statuses(struct store *store, GArray *statuses);

// Each of these stores part of a process's last observation.
void write_sites(struct store *store, struct process *process);
void write_handles(struct store *store, struct process *process);
void write_sample(struct store *store, struct process *process);
void thin_process(struct store *store, struct process *process);

// Thins and deletes until the recording fits its cap, if that can be done.
void enforce_max_size(struct store *store);

// The stacks and frames of a run, each named and stored once for all its processes.
struct catalog *catalog_new(void);
struct stack *catalog_stack(struct store *store, struct process *process,
                            const struct site_definition *site);

// Stores the stack if it is not yet.
int64_t catalog_stack_row(struct store *store, struct stack *stack);

// A count or a size. Only a damaged ledger can make one negative.
static inline struct sql_value sql_amount(int64_t amount)
{
    return sql_int(MAX(amount, 0));
}
