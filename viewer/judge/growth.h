// Measures the shape of a site's history. It says what happened, and leaves the verdict to others.
#pragma once

#include "judge/history.h"
#include "judge/timeline.h"

enum growth_shape {
    SHAPE_EMPTY,
    SHAPE_STARTUP,
    SHAPE_LEVELLED,
    SHAPE_TURNOVER,
    SHAPE_SLOWING,
    SHAPE_TOO_EARLY,
    SHAPE_RISING,     // Growing, but not steadily or not yet for long enough.
    SHAPE_LOAD,       // Holds more because more arrive; each stays no longer than before.
    SHAPE_LAST_PHASE, // Grew only shortly before a shutdown that freed it.
    SHAPE_PAUSED,     // Was all that the process built, which has been idle since.
    // The rest are steady growth.
    SHAPE_ACCUMULATING,
    SHAPE_DRIP,    // A few stay for good among many that come and go.
    SHAPE_BACKLOG, // Old ones do leave, but more slowly than new ones come.
    SHAPE_REBUILT, // Its members are replaced, and there are more of them each time.
    SHAPE_GROWING_BLOCK,
    SHAPE_COUNT
};

// One site, or the sum of several.
struct site_past {
    enum kind kind;
    const struct history_row *history;
    size_t history_count;
    const struct cohort *cohorts; // Oldest first.
    size_t cohort_count;
    bool cohorts_partial; // At an earlier moment, only those that have survived since are known.
    bool estimated;
    int64_t acquired; // As in table `site`; zero if unknown.
    int64_t short_lived;
};

struct amount {
    int64_t live;
    int64_t bytes;
};

struct growth {
    enum growth_shape shape;
    struct amount held; // Now, or just before a shutdown that freed it.
    bool freed_at_exit;
    uint32_t generations;      // Birth spans that still have a live member.
    uint32_t steps;            // How often its floor has risen, in all its life.
    int64_t old;               // How many of those held are old,
    int64_t old_ever_released; // and how many old ones it has ever released.

    // The stretch of time that gave it its shape.
    uint32_t from_tick;
    uint32_t to_tick; // Short of now if the process has been idle.
    uint32_t last_rise_tick;
    uint32_t rises;
    struct amount floor_from;
    struct amount floor_to;
    struct amount gain;   // The rise of its floor or, for a drip, its survivors.
    int64_t old_released; // Since `from_tick`.
    double per_hour;      // These two are zero unless it is growing.
    double bytes_per_hour;
    bool unbroken; // However briefly, it has grown from its first tick to its last without slowing.
};

static inline bool shape_is_settled(enum growth_shape shape)
{
    return shape < SHAPE_TOO_EARLY;
}

static inline bool shape_is_steady(enum growth_shape shape)
{
    return shape >= SHAPE_ACCUMULATING;
}

// Returns at once for a site that never changed after start-up.
struct growth growth_measure(const struct timeline *timeline, const struct site_past *site);
