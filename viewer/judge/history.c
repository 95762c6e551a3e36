#include "judge/history.h"

#include <stdlib.h>
#include <string.h>

// What a site with no point in a row held throughout it.
static struct history_point unchanged(struct history_point previous)
{
    previous.floor = previous.peak = previous.live;
    previous.floor_bytes = previous.peak_bytes = previous.bytes;
    previous.old_released = 0;
    return previous;
}

static struct history_point point_sum(struct history_point a, struct history_point b)
{
    a.live += b.live;
    a.bytes += b.bytes;
    a.old += b.old;
    a.old_bytes += b.old_bytes;
    a.floor += b.floor;
    a.floor_bytes += b.floor_bytes;
    a.peak += b.peak;
    a.peak_bytes += b.peak_bytes;
    a.old_released += b.old_released;
    return a;
}

void history_add(GArray *sum, const struct history_row *rows, size_t count)
{
    size_t left_count = sum->len;
    g_autofree struct history_row *left = g_memdup2(sum->data, left_count * sizeof *left);
    struct history_point a = {0};
    struct history_point b = {0};
    g_array_set_size(sum, 0);
    for (size_t i = 0, j = 0; i < left_count || j < count;) {
        bool from_left = i < left_count && (j == count || left[i].tick <= rows[j].tick);
        bool from_right = j < count && (i == left_count || rows[j].tick <= left[i].tick);
        struct history_row row = from_left ? left[i] : rows[j];
        a = from_left ? left[i++].point : unchanged(a);
        b = from_right ? rows[j++].point : unchanged(b);
        row.point = point_sum(a, b);
        g_array_append_val(sum, row);
    }
}

void cohorts_add(GArray *sum, const struct cohort *cohorts, size_t count)
{
    guint at = 0;
    for (size_t i = 0; i < count; i++) {
        while (at < sum->len && g_array_index(sum, struct cohort, at).birth < cohorts[i].birth)
            at++;
        if (at < sum->len && g_array_index(sum, struct cohort, at).birth == cohorts[i].birth) {
            g_array_index(sum, struct cohort, at).live += cohorts[i].live;
            g_array_index(sum, struct cohort, at).bytes += cohorts[i].bytes;
        } else {
            g_array_insert_vals(sum, at, &cohorts[i], 1);
        }
    }
}

static void stretch_extend(struct stretch *stretch, struct level level, double ticks)
{
    if (ticks <= 0)
        return;
    stretch->fall = MAX(stretch->fall, MAX(stretch->peak - level.floor, level.peak - level.last));
    stretch->floor = MIN(stretch->floor, level.floor);
    stretch->peak = MAX(stretch->peak, level.peak);
    stretch->mean += ticks * ((double)level.floor + (double)level.peak) / 2;
}

struct stretch series_stretch(const struct series *series, double from, double to)
{
    struct stretch stretch = {.floor = INT64_MAX};
    struct level held = {0};
    double reached = from;
    for (size_t i = 0; i < series->count && reached < to; i++) {
        const struct history_row *row = &series->rows[i];
        struct level level = series_level(series, i);
        if (row->tick > from) {
            double start = CLAMP(row->first_tick - 1.0, reached, to);
            stretch_extend(&stretch, held, start - reached);
            reached = MIN(row->tick, to);
            stretch_extend(&stretch, level, reached - start);
            if (reached > start)
                stretch.old_released += row->point.old_released;
        }
        held = (struct level){level.last, level.last, level.last};
    }
    stretch_extend(&stretch, held, to - reached);
    if (stretch.floor == INT64_MAX)
        return (struct stretch){0};
    stretch.mean /= to - from;
    return stretch;
}

int64_t series_floor_since(const struct series *series, double tick)
{
    int64_t floor = INT64_MAX;
    for (size_t i = series->count; i-- > 0;) {
        struct level level = series_level(series, i);
        if (series->rows[i].tick <= tick)
            return MIN(floor, level.last);
        floor = MIN(floor, level.floor);
        if (series->rows[i].first_tick <= tick)
            return floor;
    }
    return 0;
}

uint32_t series_level_since(const struct series *series)
{
    const struct history_point *last = &series->rows[series->count - 1].point;
    for (size_t i = series->count; i-- > 0;) {
        const struct history_point *point = &series->rows[i].point;
        if (point->floor != last->live || point->peak != last->live ||
            point->floor_bytes != last->bytes || point->peak_bytes != last->bytes)
            return series->rows[i].tick;
        if (i == 0 || series->rows[i - 1].point.live != last->live ||
            series->rows[i - 1].point.bytes != last->bytes)
            return series->rows[i].first_tick;
    }
    return 0;
}

struct series series_without_copies(const struct series *series, uint32_t longest_ticks,
                                    struct history_row *rows)
{
    memcpy(rows, series->rows, series->count * sizeof *rows);
    for (size_t i = 1; i < series->count; i++) {
        const struct history_point *before = &rows[i - 1].point;
        size_t end = i;
        while (end + 1 < series->count && llabs(rows[end].point.live - before->live) == 1 &&
               rows[end + 1].first_tick <= rows[i].tick + longest_ticks)
            end++;
        struct history_point *point = &rows[i].point;
        if (before->live == 0 || rows[end].point.live != before->live ||
            point->floor < before->live - 1 || point->peak > before->live + 1)
            continue;
        if (end > i)
            point->bytes = before->bytes;
        if (end > i || point->floor < point->live || point->peak > point->live) {
            point->floor = point->peak = point->live = before->live;
            point->floor_bytes = MIN(before->bytes, point->bytes);
            point->peak_bytes = MAX(before->bytes, point->bytes);
        }
    }
    return (struct series){rows, series->count, series->now, series->bytes};
}
