// Holdings over time, split by generation, for charts. The figures are bytes for a kind that has
// them, and otherwise counts.
#pragma once

#include "model/site.h"

enum generation { GENERATION_OLD, GENERATION_SURVIVOR, GENERATION_EDEN, GENERATION_COUNT };

const char *generation_name(enum generation generation);

struct generations {
    int64_t at;
    int64_t held[GENERATION_COUNT];
};

int64_t generations_total(const struct generations *point);

// Whether its totals of this kind are scaled up from samples.
bool process_estimates(const struct process *process, enum kind kind);

// Each returns an array of struct generations, oldest first, which the caller frees.
GArray *process_generations(const struct process *process, enum kind kind); // Needs the samples.

// The sum of loaded sites of one process. Their history counts eden among the survivors.
GArray *sites_generations(struct site *const *sites, size_t count);

// `count` equal steps from `from` to `to`. Each has the largest point within it, or else the one
// before; the last has the latest.
GArray *generations_resample(const GArray *points, int64_t from, int64_t to, guint count);

// The largest total, which is zero if nothing was ever held.
int64_t generations_peak(const GArray *points);
