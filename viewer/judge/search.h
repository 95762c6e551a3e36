// Looks for a stretch of time in which a curve grew steadily and had not stopped.
#pragma once

#include "judge/trend.h"

enum {
    // Three rises can be three lazily built tables, unless they are evenly spaced. After a
    // slowdown, or among handles that come
    // and go, chance has more ways to imitate a leak.
    EPISODES_BY_CLOCKWORK = 3,
    EPISODES_ALONE = 4,
    EPISODES_IN_DOUBT = 6,
};

// Yields the windows ending at `to` in which a curve grew steadily, longest first.
struct search {
    const struct curve *curve;
    double to;
    double least_ticks;
    bool by_chance; // The rises are rare accidents, so lulls and clusters are to be expected.
    size_t next;
    bool slowed;
};

bool search_next(struct search *search, struct trend *trend);
