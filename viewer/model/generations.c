#include "model/generations.h"

#include "model/private.h"

const char *generation_name(enum generation generation)
{
    static const char *const names[] = {"old", "survivor", "eden"};
    return names[generation];
}

int64_t generations_total(const struct generations *point)
{
    return point->held[GENERATION_OLD] + point->held[GENERATION_SURVIVOR] +
           point->held[GENERATION_EDEN];
}

bool process_estimates(const struct process *process, enum kind kind)
{
    return kind_traits[kind].collected ||
           (kind == KIND_HEAP && g_str_equal(process->heap_mode, "sampled"));
}

static GArray *points_new(void)
{
    return g_array_new(false, false, sizeof(struct generations));
}

static void add_point(GArray *points, int64_t at, int64_t total, int64_t old, int64_t eden)
{
    struct generations point = {at, {MAX(old, 0), MAX(total - old - eden, 0), MAX(eden, 0)}};
    g_array_append_val(points, point);
}

GArray *process_generations(const struct process *process, enum kind kind)
{
    GArray *points = points_new();
    for (guint i = 0; i < process->samples->len; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        const struct kind_total *total = &sample->kinds[kind];
        if (kind_traits[kind].sized)
            add_point(points, sample->observed_at, total->bytes, total->old_bytes,
                      total->eden_bytes);
        else
            add_point(points, sample->observed_at, total->live, total->old, total->eden);
    }
    return points;
}

GArray *sites_generations(struct site *const *sites, size_t count)
{
    GArray *points = points_new();
    bool sized = kind_traits[sites[0]->kind].sized;
    g_auto(SiteSum) sum = sites_sum(sites, count);
    for (guint i = 0; i < sum.history->len; i++) {
        const struct history_row *row = &g_array_index(sum.history, struct history_row, i);
        add_point(points, process_tick_time(sites[0]->process, row->tick),
                  sized ? row->point.bytes : row->point.live,
                  sized ? row->point.old_bytes : row->point.old, 0);
    }
    return points;
}

GArray *generations_resample(const GArray *points, int64_t from, int64_t to, guint count)
{
    GArray *steps = points_new();
    struct generations latest = {0};
    for (guint step = 1, next = 0; step <= count; step++) {
        int64_t end = step == count ? to : from + (int64_t)((double)(to - from) * step / count);
        struct generations chosen = latest;
        for (guint first = next;
             next < points->len && g_array_index(points, struct generations, next).at <= end;
             next++) {
            latest = g_array_index(points, struct generations, next);
            if (next == first || step == count ||
                generations_total(&latest) >= generations_total(&chosen))
                chosen = latest;
        }
        chosen.at = end;
        g_array_append_val(steps, chosen);
    }
    return steps;
}

int64_t generations_peak(const GArray *points)
{
    int64_t peak = 0;
    for (guint i = 0; i < points->len; i++)
        peak = MAX(peak, generations_total(&g_array_index(points, struct generations, i)));
    return peak;
}
