#include "runtimes/jvm/heap.h"

#include "runtimes/jvm/collector.h"

#include <glib.h>
#include <jansson.h>
#include <math.h>

double java_counter(const struct sample *sample, const char *column)
{
    const json_t *value = json_object_get(sample->counters, column);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

double java_heap_used(const struct sample *sample)
{
    // Every collector has an old generation, if only in name.
    return java_counter(sample, "OU") + fmax(java_counter(sample, "EU"), 0) +
           fmax(java_counter(sample, "S0U"), 0) + fmax(java_counter(sample, "S1U"), 0);
}

double java_collecting_s(const struct sample *sample)
{
    if (isnan(java_counter(sample, "OU")))
        return NAN;
    return fmax(java_counter(sample, "YGCT"), 0) + fmax(java_counter(sample, "FGCT"), 0) +
           fmax(java_counter(sample, "CGCT"), 0);
}

bool java_counts_phases(const struct sample *sample)
{
    return json_object_get(sample->counters, "Paused") ||
           json_object_get(sample->counters, "FGC_counts_young");
}

const char *java_cause(const struct sample *sample, const char *column)
{
    return json_string_value(json_object_get(sample->counters, column));
}

const struct sample *java_last_counters(const struct process *process)
{
    for (guint i = process->samples->len; i-- > 0;)
        if (g_array_index(process->samples, struct sample, i).counters)
            return &g_array_index(process->samples, struct sample, i);
    return NULL;
}

bool java_sees_objects(const struct process *process)
{
    for (guint i = process->samples->len; i-- > 0;)
        if (g_array_index(process->samples, struct sample, i).kinds[KIND_OBJECT].bytes > 0)
            return true;
    return false;
}

bool java_was_asked_to_collect(const struct sample *sample)
{
    const char *cause = java_cause(sample, "LGCC");
    return g_strcmp0(cause, "System.gc()") == 0 || g_strcmp0(cause, "Diagnostic Command") == 0;
}

// A concurrent cycle has at least two pauses, and its first frees nothing under ZGC. Generational
// Shenandoah counts all its pauses alike, but takes in the old generation whenever it is asked.
static double old_collections(const struct sample *sample)
{
    if (json_object_get(sample->counters, "FGC_counts_young") && !java_was_asked_to_collect(sample))
        return 0;
    return fmax(java_counter(sample, "FGC"), 0) + floor(fmax(java_counter(sample, "CGC"), 0) / 2);
}

static uint32_t last_old_collection(const struct process *process, uint32_t until)
{
    double most = 0;
    uint32_t tick = 0;
    for (guint i = 0; i < process->samples->len; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        if (sample->first_tick <= until && old_collections(sample) > most) {
            most = old_collections(sample);
            tick = sample->first_tick;
        }
    }
    return tick;
}

uint32_t java_old_collected_at(const struct process *process)
{
    return last_old_collection(process, process->tick);
}

uint32_t java_cleaned_at(const struct process *process)
{
    return last_old_collection(process, MAX(process->tick, 1) - 1);
}

// Over the last third of its life. A heap that has long been full may simply be well used.
static bool was_still_filling(const struct process *process)
{
    const double rise = 1.05;
    const struct sample *samples = (const struct sample *)process->samples->data;
    int64_t earlier = 0;
    for (guint i = 0; i + 1 < process->samples->len && samples[i].tick <= process->tick / 3 * 2;
         i++)
        earlier = samples[i].kinds[KIND_OBJECT].bytes;
    return (double)samples[process->samples->len - 1].kinds[KIND_OBJECT].bytes >
           rise * (double)earlier;
}

bool java_heap_exhausted(const struct process *process)
{
    // The samples are rough, and a collector needs room of its own.
    const double full = 0.7;
    const double full_by_error = 0.4; // Large arrays can waste half of it, as can one that doubles.
    const struct limit *limit = process_limit(process, RESOURCE_OBJECTS);
    const struct sample *counted = process->samples ? java_last_counters(process) : NULL;
    const char *error = counted ? java_cause(counted, "OOM_kind") : NULL;
    bool overflowed = g_strcmp0(error, "Java heap space") == 0 ||
                      g_strcmp0(error, "GC overhead limit exceeded") == 0;
    if (!limit || !process->samples || process->samples->len == 0 ||
        (!overflowed && !java_thrashes(process) &&
         (process->state == PROCESS_RUNNING || !was_still_filling(process))))
        return false;
    int64_t held = g_array_index(process->samples, struct sample, process->samples->len - 1)
                       .kinds[KIND_OBJECT]
                       .bytes;
    return (double)held >= (overflowed ? full_by_error : full) * (double)limit->maximum;
}
