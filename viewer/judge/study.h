// One site's history while its shape is being sought. Private to growth.c, steady.c and drip.c.
#pragma once

#include "judge/growth.h"
#include "judge/trend.h"

struct study {
    const struct timeline *timeline;
    const struct site_past *site;
    struct series series; // Without a tidy shutdown.
    bool freed_at_exit;
    bool ages_known; // The cohorts are those of the series' last moment.
    double old_age;
    struct trend trend; // Of the shape last found.
};

static inline const struct history_point *last_point(const struct series *series)
{
    return &series->rows[series->count - 1].point;
}

static inline struct series in_units(const struct study *study, bool bytes)
{
    struct series series = study->series;
    series.bytes = bytes;
    return series;
}

// A search for steady growth in `curve`, but for its last `wait` ticks.
struct search steady_search(const struct study *study, const struct curve *curve, double wait);

// SHAPE_EMPTY or SHAPE_SLOWING if it has had no steady rise. For a growing block, the study's
// series becomes a mended copy in `spare_rows`.
enum growth_shape steady_find(struct study *study, struct history_row *spare_rows);

// Finds a drip among handles that come and go, from the birth times of those still held.
bool drip_find(struct study *study);
void drip_curve(const struct study *study, bool bytes, struct curve *curve);
