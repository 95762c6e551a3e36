// Ticks that lie far in the past are grouped into spans, so that what is kept per tick grows with
// the logarithm of a process's age. Spans are aligned powers of two and only ever merge: rounding
// early and again later gives the same span as rounding late, whoever does it.
#pragma once

#include <stdint.h>

// Cohorts have 2^3 spans per doubling of age; ages up to 16 ticks stay exact.
enum { SPAN_COHORT_DETAIL = 3 };

// The span that holds `tick`, as seen from `now`, is 2^level ticks long.
static inline unsigned span_level(uint32_t tick, uint32_t now, unsigned detail)
{
    if (now <= tick || now - tick <= 2U << detail)
        return 0;
    unsigned level = 31 - (unsigned)__builtin_clz(now - tick) - detail;
    return (now >> level) - (tick >> level) > 1U << detail ? level : level - 1;
}

static inline uint32_t span_start(uint32_t tick, uint32_t now, unsigned detail)
{
    unsigned level = span_level(tick, now, detail);
    return tick >> level << level;
}
