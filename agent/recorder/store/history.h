// Rows of `history` and `sample`, and how they are thinned: all the rows that have come to lie in
// one span (span.h) become one, which keeps their last values, their floors and their peaks.
#pragma once

#include "schema/packing.h"
#include "schema/recording.h"

// There are 2^detail rows per doubling of age.
enum { HISTORY_DETAIL = 4, SAMPLE_DETAIL = 6 };

struct history_span {
    uint32_t first_tick;
    uint32_t tick;
    GArray *points;  // struct history_point, by rising site.
    GArray *earlier; // struct cohort: see schema.sql.
};

struct history_span history_span_new(uint32_t tick);
void history_span_clear(struct history_span *span);

// `earlier` is what the site held before the span, or NULL if its floor and peak take that in.
void history_span_add(struct history_span *span, const struct history_point *point,
                      const struct cohort *earlier);

// Stores the span, unless it is empty.
void history_insert(struct recording *recording, int64_t process, const struct history_span *span);

// Thins a process's rows as of tick `now`. Each step of `coarseness` halves what is kept. Returns
// the bytes of history that there were.
int64_t history_thin(struct recording *recording, int64_t process, uint32_t now,
                     unsigned coarseness);

typedef struct history_span HistorySpan;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HistorySpan, history_span_clear)
