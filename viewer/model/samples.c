// A process's timeline, and the forecasts that follow from it.
#include "model/private.h"

#include "judge/forecast.h"

#include <jansson.h>

enum { STANDARD_STREAMS = 3 };

static void sample_clear(void *item)
{
    json_decref(((struct sample *)item)->counters);
}

static void read_samples(struct process *process, struct recording *recording)
{
    guint known = process->samples->len;
    int64_t since =
        known ? (int64_t)g_array_index(process->samples, struct sample, known - 1).tick : UNKNOWN;
    sqlite3_stmt *row = sql_query(
        recording,
        "SELECT tick, first_tick, kinds, hotspot, observed_at, eden_bytes, survivor_bytes, "
        "old_bytes, floor_bytes, peak_bytes, allocations, allocated_bytes, promoted_bytes, "
        "descriptors, memory_used, rss, rss_files, rss_stacks, rss_mappings, rss_tenure, "
        "cpu_us, threads, mappings "
        "FROM sample WHERE process = ? AND tick > ? AND tick <= ? ORDER BY tick",
        sql_int(process->id), sql_int(since), sql_int(process->tick));
    while (sql_next(recording, row)) {
        struct sample sample = {
            .tick = sqlite3_column_int(row, 0),
            .first_tick = sqlite3_column_int(row, 1),
            .counters = json_loads(sql_column_text(row, 3), 0, NULL),
        };
        int64_t *const figures[] = {
            &sample.observed_at, &sample.eden_bytes,      &sample.survivor_bytes,
            &sample.old_bytes,   &sample.floor_bytes,     &sample.peak_bytes,
            &sample.allocations, &sample.allocated_bytes, &sample.promoted_bytes,
            &sample.descriptors, &sample.memory_used,     &sample.rss,
            &sample.rss_files,   &sample.rss_stacks,      &sample.rss_mappings,
            &sample.rss_tenure,  &sample.cpu_us,          &sample.threads,
            &sample.mappings,
        };
        for (int i = 0; i < (int)G_N_ELEMENTS(figures); i++)
            *figures[i] = column_figure(row, 4 + i);
        const void *kinds = sqlite3_column_blob(row, 2);
        if (!kind_totals_unpack(kinds, sqlite3_column_bytes(row, 2), sample.kinds) ||
            sample.first_tick > sample.tick)
            source_damaged(process->private->source, "a sample");
        sample.pooled_bytes = process->runtime->pools_objects ? sample.kinds[KIND_OBJECT].bytes : 0;
        g_array_append_val(process->samples, sample);
    }
}

int64_t sample_use(const struct sample *sample, enum resource resource)
{
    const struct resource_traits *traits = &resource_traits[resource];
    const struct kind_total *total = &sample->kinds[traits->measure];
    if (resource == RESOURCE_THREADS || resource == RESOURCE_MAPPINGS)
        return resource == RESOURCE_THREADS ? sample->threads : sample->mappings;
    if (traits->measure)
        return traits->counted ? total->live : total->bytes;
    const json_t *counter =
        traits->counter ? json_object_get(sample->counters, traits->counter) : NULL;
    if (json_is_integer(counter))
        return json_integer_value(counter);
    if (resource == RESOURCE_MEMORY)
        return sample->memory_used;
    return resource == RESOURCE_DESCRIPTORS ? sample->descriptors : UNKNOWN;
}

// A collected heap grows by what collections leave. So its use counts only up to the last time
// that old garbage was told from the rest, and only as far as it has not fallen since.
static size_t keep_survivors(const struct process *process, struct usage_point *points,
                             size_t count)
{
    uint32_t tick = process->runtime->collected_at(process);
    if (process->private->has_findings)
        tick = MAX(tick, process->walk.tick);
    for (size_t i = count; i-- > 1;)
        points[i - 1].used = MIN(points[i - 1].used, points[i].used);
    double tested_s = (double)(process_tick_time(process, tick) - process->started_at) / 1e6;
    while (count > 0 && points[count - 1].time_s > tested_s)
        count--;
    return count;
}

static void forecast_limit(const struct process *process, struct limit *limit)
{
    g_autofree struct usage_point *points = g_new(struct usage_point, process->samples->len);
    size_t count = 0;
    for (guint i = 0; i < process->samples->len; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        int64_t used = sample_use(sample, limit->resource);
        if (used != UNKNOWN)
            points[count++] = (struct usage_point){
                (double)(sample->observed_at - process->started_at) / 1e6, (double)used};
    }
    size_t sure = limit->resource == process->runtime->heap && process->runtime->collected_at
                      ? keep_survivors(process, points, count)
                      : count;
    struct forecast forecast = forecast_exhaustion(points, sure, (double)limit->maximum);
    if (forecast.growing)
        forecast.exhausted_in_s =
            MAX(0, forecast.exhausted_in_s - (points[count - 1].time_s - points[sure - 1].time_s));
    // Memory can also grow with no site to blame, as it does by fragmentation.
    enum resource resource = limit->resource;
    bool needs_no_site = resource == RESOURCE_MEMORY ? !process->runtime->heap
                                                     : resource_traits[resource].counter != NULL;
    bool matters = forecast.growing &&
                   (process->private->grows[resource] || (needs_no_site && forecast.weighty));
    limit->growth_per_hour = matters ? forecast.growth_per_hour : 0;
    limit->exhausted_in_s = matters ? forecast.exhausted_in_s : UNKNOWN;
}

void limits_forecast(struct process *process)
{
    for (guint i = 0; i < process->limits->len; i++)
        forecast_limit(process, &g_array_index(process->limits, struct limit, i));
}

// The last survey of descriptors may be older than the last count of them.
static void update_descriptors(struct process *process)
{
    struct limit *limit = (struct limit *)process_limit(process, RESOURCE_DESCRIPTORS);
    if (!limit || process->samples->len == 0)
        return;
    const struct kind_total *kinds =
        g_array_index(process->samples, struct sample, process->samples->len - 1).kinds;
    int64_t counted = 0;
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
        counted += kind_traits[kind].descriptor ? kinds[kind].live : 0;
    if (counted > limit->used && limit->used != UNKNOWN)
        limit->used = MIN(counted + STANDARD_STREAMS, limit->maximum);
}

void samples_extend(struct process *process, struct recording *recording)
{
    read_samples(process, recording);
    if (recording->failure)
        return;
    update_descriptors(process);
    g_free(process->distress);
    process->distress = process->runtime->distress ? process->runtime->distress(process) : NULL;
    limits_forecast(process);
}

bool process_load_samples(struct process *process, GError **error)
{
    if (process->samples)
        return true;
    struct source *source = process->private->source;
    struct recording *recording = source_begin(source, error);
    if (!recording)
        return false;
    process_catch_up(process);
    process->samples = array_new_clearing(sizeof(struct sample), sample_clear);
    samples_extend(process, recording);
    if (!source_end(source, error))
        g_clear_pointer(&process->samples, g_array_unref);
    return process->samples != NULL;
}

int64_t process_peak_heap(const struct process *process)
{
    int64_t peak = 0;
    for (guint i = 0; i < process->samples->len; i++)
        peak = MAX(peak, g_array_index(process->samples, struct sample, i).peak_bytes);
    return peak;
}

int64_t process_tick_time(const struct process *process, uint32_t tick)
{
    if (tick >= process->tick)
        return process->observed_at;
    const struct sample *samples = (const struct sample *)process->samples->data;
    guint low = 0;
    guint high = process->samples->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (samples[middle].tick <= tick)
            low = middle + 1;
        else
            high = middle;
    }
    bool last = low == process->samples->len;
    double from_tick = low ? samples[low - 1].tick : 0;
    double to_tick = last ? process->tick : samples[low].tick;
    int64_t from = low ? samples[low - 1].observed_at : process->started_at;
    int64_t to = last ? process->observed_at : samples[low].observed_at;
    return from + (int64_t)((double)(to - from) * (tick - from_tick) / (to_tick - from_tick));
}
