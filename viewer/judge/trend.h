// When a quantity that only grows did its growing, and whether that was steady. The judge applies
// it to a site's floor and to the births of its survivors.
#pragma once

#include "judge/history.h"
#include "judge/timeline.h"

// Growth at some time after tick `from`, up to tick `to`.
struct rise {
    double from;
    double to;
    double amount;
};

// Rows and cohorts thin out with age, so that 2^32 ticks need fewer than this.
enum { CURVE_RISES = 512 };

struct curve {
    size_t count;
    struct rise rises[CURVE_RISES]; // By rising tick.
};

// The floor at a tick is the least held from then on.
void curve_of_floor(struct curve *curve, const struct series *series);
void curve_of_survivors(struct curve *curve, const struct cohort *cohorts, size_t count,
                        uint32_t now, bool bytes);

double curve_growth(const struct curve *curve, double from, double to);

struct trend {
    double from;
    double to;
    double growth;
    unsigned episodes; // Runs of rises with a real pause between them.
    bool even;         // Those pauses are all alike.
    double last_rise;
    bool compounding;   // Each rise is larger than the last, as when a vector doubles.
    double usual_pause; // A longer pause than this would be a surprise.
    // When the growth came on average, from 0 to 1: a half at a steady rate, less at a falling one.
    double centre;
    double centre_error;
};

static inline double trend_ticks(const struct trend *trend)
{
    return trend->to - trend->from;
}

// Yields the stretches of time, longest first, in which a curve grew steadily and after which it
// has had no plateau.
struct search {
    const struct curve *curve;
    const struct timeline *timeline;
    double now;
    double least_ticks;
    double plateau_share;
    double handles; // How many the curve stands for.
    bool in_steps;  // Its rises are a block's reallocations, which may come ever more rarely.
    size_t next;
    bool slowed;
};

bool search_next(struct search *search, struct trend *trend);
