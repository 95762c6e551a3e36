// The two tests for a leak: a floor that keeps rising, and survivors from every period of a site's
// life. docs/verdicts.md gives the reasoning.
#pragma once

#include "judge/trend.h"
#include "judge/verdict.h"

struct subject {
    const struct timeline *timeline;
    const struct site_facts *site;
    struct series series; // Without a tidy shutdown.
    bool tidied;          // The cohorts are what that shutdown left.
};

struct growth {
    enum pattern pattern; // PATTERN_EMPTY if the test has nothing to say.
    struct trend trend;
};

struct growth growth_of_floor(const struct subject *subject);
struct growth growth_of_survivors(const struct subject *subject);

// Growth that has lasted fewer ticks than this proves nothing.
double growth_least_ticks(const struct subject *subject);

// Whether the site releases nearly everything young, and the rest never: the mark of an error path.
// A table that fills keeps what it acquires.
bool growth_is_accidental(const struct subject *subject);

// Whether the site holds a good part of the descriptors of a process that has run out of them.
bool growth_is_starved(const struct subject *subject);
