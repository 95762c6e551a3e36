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
