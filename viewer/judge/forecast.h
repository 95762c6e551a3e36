// How long until a resource runs out.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct usage_point {
    double time_s; // From any origin.
    double used;
};

struct forecast {
    bool growing; // If not, there is no forecast and the figures are 0.
    double growth_per_hour;
    double exhausted_in_s; // From the last point.
    bool weighty;          // Taken as bytes, the growth is a real part of the use.
};

// `points` are by rising time, and may be unevenly spaced: pass every sample that has a value.
struct forecast forecast_exhaustion(const struct usage_point *points, size_t count, double limit);
