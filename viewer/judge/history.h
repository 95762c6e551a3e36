// A site's past, as the judge is given it.
#pragma once

#include "schema/packing.h"

// One site's point from one row of table `history`. A history lists them by rising tick.
struct history_row {
    uint32_t first_tick;
    uint32_t tick;
    struct history_point point;
};

// Several sites of one process are judged as one by adding them up. `sum` starts empty and holds
// struct history_row, or struct cohort.
void history_add(GArray *sum, const struct history_row *rows, size_t count);
void cohorts_add(GArray *sum, const struct cohort *cohorts, size_t count);

// A history that stops at observation `now`, read in handles or in bytes.
struct series {
    const struct history_row *rows;
    size_t count;
    uint32_t now;
    bool bytes;
};

struct level {
    int64_t last;
    int64_t floor;
    int64_t peak;
};

static inline struct level series_level(const struct series *series, size_t row)
{
    const struct history_point *point = &series->rows[row].point;
    return series->bytes ? (struct level){point->bytes, point->floor_bytes, point->peak_bytes}
                         : (struct level){point->live, point->floor, point->peak};
}

// What a series did after tick `from`, up to tick `to`.
struct stretch {
    int64_t floor;
    int64_t peak;
    double mean;
    int64_t fall; // The most that it dropped from an earlier high.
    int64_t old_released;
};

struct stretch series_stretch(const struct series *series, double from, double to);

// The least that it has held from `tick` on.
int64_t series_floor_since(const struct series *series, double tick);

// The tick from which a series that has rows has held just what it holds now.
uint32_t series_level_since(const struct series *series);

// The ticks that fall within a reallocation see one block too few or too many. Gives the series
// without those moments, in `rows`, which must have room for all its rows.
struct series series_without_copies(const struct series *series, uint32_t longest_ticks,
                                    struct history_row *rows);
