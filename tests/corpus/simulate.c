#include "simulate.h"

#include "ledger/span.h"

#include <stdlib.h>

enum { OLD_AFTER = 15, HISTORY_DETAIL = 4 };

static struct {
    uint32_t tick;
    struct cohort *births;
    struct history_point point;
    struct site_past site;
} recorder;

// A handle is the address of its cohort.
void *handle_acquire(struct actor *actor, size_t bytes)
{
    (void)actor;
    struct cohort *cohort = &recorder.births[recorder.tick];
    *cohort = (struct cohort){recorder.tick, cohort->live + 1, cohort->bytes + (int64_t)bytes};
    recorder.point.live++;
    recorder.point.bytes += (int64_t)bytes;
    recorder.site.acquired++;
    return cohort;
}

void handle_release(struct actor *actor, void *handle, size_t bytes)
{
    (void)actor;
    struct cohort *cohort = handle;
    cohort->live--;
    cohort->bytes -= (int64_t)bytes;
    recorder.point.live--;
    recorder.point.bytes -= (int64_t)bytes;
    recorder.site.short_lived += cohort->birth == recorder.tick;
    if (recorder.tick - cohort->birth > OLD_AFTER) {
        recorder.point.old--;
        recorder.point.old_bytes -= (int64_t)bytes;
        recorder.point.old_released++;
    }
}

static bool differ(const struct history_point *a, const struct history_point *b)
{
    return a->live != b->live || a->bytes != b->bytes || a->old != b->old || a->old_released;
}

// Ends a tick, and adds it to a history that is thinned as it will be at tick `end`.
static void observe(GArray *history, uint32_t end, struct history_point *previous)
{
    struct history_point *point = &recorder.point;
    if (recorder.tick >= OLD_AFTER) {
        point->old += recorder.births[recorder.tick - OLD_AFTER].live;
        point->old_bytes += recorder.births[recorder.tick - OLD_AFTER].bytes;
    }
    uint32_t tick = ++recorder.tick;
    if (!differ(point, previous))
        return;
    uint32_t start = span_start(tick, end, HISTORY_DETAIL);
    uint32_t last = start + (1U << span_level(tick, end, HISTORY_DETAIL)) - 1;
    if (!history->len || g_array_index(history, struct history_row, history->len - 1).tick < tick) {
        struct history_row row = {MAX(start, 1), last, tick > MAX(start, 1) ? *previous : *point};
        row.point.floor = row.point.peak = row.point.live;
        row.point.floor_bytes = row.point.peak_bytes = row.point.bytes;
        row.point.old_released = 0;
        g_array_append_val(history, row);
    }
    struct history_point *row = &g_array_index(history, struct history_row, history->len - 1).point;
    struct history_point merged = *point;
    merged.floor = MIN(row->floor, point->live);
    merged.floor_bytes = MIN(row->floor_bytes, point->bytes);
    merged.peak = MAX(row->peak, point->live);
    merged.peak_bytes = MAX(row->peak_bytes, point->bytes);
    merged.old_released += row->old_released;
    *row = merged;
    point->old_released = 0;
    *previous = *point;
}

struct growth simulate(struct actor *actor, bool tidy)
{
    uint32_t end = (uint32_t)actor->steps + tidy;
    g_autofree struct cohort *births = g_new0(struct cohort, end);
    recorder = (__typeof__(recorder)){.births = births};
    g_autoptr(GArray) history = g_array_new(false, false, sizeof(struct history_row));
    struct history_point previous = {0};
    while (recorder.tick < end) {
        if (actor->step < actor->steps)
            actor_step(actor);
        else
            release_oldest(actor, FOREVER);
        observe(history, end, &previous);
    }
    free(actor->held.at);
    free(actor->leaked.at);

    g_autoptr(GArray) cohorts = g_array_new(false, false, sizeof(struct cohort));
    for (uint32_t birth = 0; birth < end; birth++) {
        births[birth].birth = span_start(birth, end, SPAN_COHORT_DETAIL);
        cohorts_add(cohorts, &births[birth], births[birth].live > 0);
    }
    struct site_past site = recorder.site;
    site.kind = actor->scarce ? KIND_FILE : KIND_HEAP;
    site.history = (struct history_row *)history->data;
    site.history_count = history->len;
    site.cohorts = (struct cohort *)cohorts->data;
    site.cohort_count = cohorts->len;
    struct timeline *timeline = timeline_new(&(struct process_facts){
        end, G_USEC_PER_SEC, OLD_AFTER, tidy ? ENDING_ORDERLY : ENDING_NONE});
    struct growth growth = growth_measure(timeline, &site);
    timeline_free(timeline);
    recorder.births = NULL;
    return growth;
}
