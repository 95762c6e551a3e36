// When a quantity that only grows did its growing. The judge applies it to a site's floor and to
// the births of its survivors.
#pragma once

#include "judge/history.h"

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
    bool clockwork;    // Those pauses are all alike.
    bool faded; // Continuous growth has dwindled, at the end, to far less than in any lull before.
    double first_amount;
    double last_amount;
    double last_rise;
    double usual_pause; // A longer pause than this would be a surprise.
    // When the growth came on average, from 0 to 1: a half at a steady rate, less at a falling one.
    double centre;
    double centre_error;
};

static inline double trend_ticks(const struct trend *trend)
{
    return trend->to - trend->from;
}

// The trend from just before rise number `first` to tick `to`.
struct trend curve_trend(const struct curve *curve, size_t first, double to);
