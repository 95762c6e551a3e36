#include "judge/forecast.h"

#include "judge/parameters.h"

#include <glib.h>
#include <math.h>

enum { PARTS = 4, LEAST_POINTS = 2 * PARTS };

struct part {
    double floor;
    double floor_at;
    double peak;
    double mean;
    double mean_at;
    size_t count;
};

// Splits the points from `first` on into equal lengths of time. False if one is empty.
static bool split(const struct usage_point *points, size_t first, size_t count,
                  struct part parts[PARTS])
{
    double width = (points[count - 1].time_s - points[first].time_s) / PARTS;
    if (!(width > 0))
        return false;
    for (size_t i = first; i < count; i++) {
        double position = (points[i].time_s - points[first].time_s) / width;
        struct part *part = &parts[(int)CLAMP(position, 0, PARTS - 1)];
        if (part->count++ == 0 || points[i].used < part->floor) {
            part->floor = points[i].used;
            part->floor_at = points[i].time_s;
        }
        part->peak = MAX(part->peak, points[i].used);
        part->mean += (points[i].used - part->mean) / (double)part->count;
        part->mean_at += (points[i].time_s - part->mean_at) / (double)part->count;
    }
    for (int i = 0; i < PARTS; i++)
        if (parts[i].count == 0)
            return false;
    return true;
}

// Each part must add a fair share, which rules out a single step and growth that has ended.
static bool rises_throughout(const struct part parts[PARTS])
{
    double floor_step = (parts[PARTS - 1].floor - parts[0].floor) / (PARTS - 1);
    double mean_step = (parts[PARTS - 1].mean - parts[0].mean) / (PARTS - 1);
    for (int i = 1; i < PARTS; i++)
        if (parts[i].floor - parts[i - 1].floor <= MAX(0, FAIR_STEP * floor_step) ||
            parts[i].mean - parts[i - 1].mean <= MAX(0, FAIR_STEP * mean_step))
            return false;
    return parts[PARTS - 1].peak - parts[PARTS - 2].peak > FAIR_STEP * floor_step;
}

static double greatest_fall(const struct usage_point *points, size_t first, size_t count)
{
    double peak = 0;
    double fall = 0;
    for (size_t i = first; i < count; i++) {
        peak = MAX(peak, points[i].used);
        fall = MAX(fall, peak - points[i].used);
    }
    return fall;
}

// Level for much longer than it ever paused before.
static bool has_stopped(const struct usage_point *points, size_t first, size_t count)
{
    double moved_at = points[first].time_s;
    double longest = (points[count - 1].time_s - moved_at) * LEAST_PAUSE_SHARE;
    for (size_t i = first + 1; i < count; i++) {
        if (points[i].used != points[i - 1].used) {
            longest = MAX(longest, points[i - 1].time_s - moved_at);
            moved_at = points[i].time_s;
        }
    }
    return points[count - 1].time_s - moved_at > STOPPED_PAUSES * longest;
}

static size_t first_since(const struct usage_point *points, size_t count, double time_s)
{
    size_t first = 0;
    while (first + 1 < count && points[first].time_s < time_s)
        first++;
    return first;
}

// Floors give the rate where batches and garbage come and go above them; the recent peak is what
// will touch the limit first.
struct forecast forecast_exhaustion(const struct usage_point *points, size_t count, double limit)
{
    if (count < LEAST_POINTS)
        return (struct forecast){0};
    double now = points[count - 1].time_s;
    double life = now - points[0].time_s;
    double fall =
        greatest_fall(points, first_since(points, count, now - LONGEST_WINDOW * life), count);

    for (size_t i = 0; i < G_N_ELEMENTS(FORECAST_WINDOWS); i++) {
        size_t first = first_since(points, count, now - FORECAST_WINDOWS[i] * life);
        struct part parts[PARTS] = {0};
        bool brief = FORECAST_WINDOWS[i] < FORECAST_WINDOWS[0];
        if ((double)(count - first) < (brief ? BRIEF_POINTS : LEAST_POINTS) ||
            !split(points, first, count, parts) || !rises_throughout(parts))
            continue;
        const struct part *last = &parts[PARTS - 1];
        double growth = last->floor - parts[0].floor;
        if (brief && growth < BRIEF_FALLS * fall)
            continue; // Usage has fallen by about as much before.
        double per_s = SMOOTH_FALLS * greatest_fall(points, first, count) < growth
                           ? (last->mean - parts[0].mean) / (last->mean_at - parts[0].mean_at)
                           : growth / (last->floor_at - parts[0].floor_at);
        if (last->peak < limit && has_stopped(points, first, count))
            break;
        return (struct forecast){
            true, per_s * 3600, fmax(0, (limit - last->peak) / per_s),
            growth >=
                MAX(UNEXPLAINED_BYTES, WEIGHTY_SHARE * MIN(last->floor, limit - parts[0].floor))};
    }
    return (struct forecast){0};
}
