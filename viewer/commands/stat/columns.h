// The option sets of `tenure stat`, and their columns.
#pragma once

#include "model/model.h"

#include <stdio.h>

// What one row is computed from.
struct stat_row {
    const struct process *process;
    const struct sample *sample;
    const struct sample *earlier; // Rates are measured from it; if NULL, from the process's start.
    int64_t memory_limit;         // Or UNKNOWN.
    const char *cause;            // Or NULL.
};

struct stat_column {
    const char *name;
    int width;
    int decimals;
    double (*figure)(const struct stat_row *row, size_t argument); // NAN if unknown.
    size_t argument;
};

#define GROUPS(...) ((const struct stat_column *const[]){__VA_ARGS__, NULL})

struct stat_set {
    const char *name;    // NULL for the default set, which is the last.
    const char *summary; // A set with no groups is only for the runtimes that have their own.
    const struct stat_column *const *groups; // Each ends with a nameless column, and all with NULL.
    bool with_cause;
    bool of_counters;                               // Its figures are a runtime's own.
    void (*print_rest)(const struct stat_row *row); // Columns of text; with no row, their names.
};

extern const struct stat_set stat_sets[];

void stat_print_header(const struct stat_set *set, bool with_time);
void stat_print_row(const struct stat_set *set, bool with_time, const struct stat_row *row);
