// What the viewer knows of HotSpot.
#include "model/runtime.h"
#include "runtimes/jvm/code.h"
#include "runtimes/jvm/collector.h"
#include "runtimes/jvm/heap.h"
#include "runtimes/jvm/jstat.h"
#include "runtimes/jvm/libraries.h"
#include "text/words.h"

#include <jansson.h>
#include <math.h>

static double surviving(const struct sample *sample)
{
    return (double)sample->kinds[KIND_OBJECT].bytes;
}

static double native(const struct sample *sample)
{
    return (double)sample->kinds[KIND_HEAP].bytes;
}

static double resident(const struct sample *sample)
{
    return sample->rss == UNKNOWN ? NAN : (double)sample->rss;
}

static double direct(const struct sample *sample)
{
    return (double)sample->kinds[KIND_BUFFER].bytes;
}

static double resident_part(const struct sample *sample, const char *column)
{
    return isnan(resident(sample)) ? NAN : java_counter(sample, column);
}

static double resident_heap(const struct sample *sample)
{
    return resident_part(sample, "heap_resident");
}

// What was committed at the last collection. Before the first, HotSpot's counter is zero.
static double resident_metaspace(const struct sample *sample)
{
    return java_counter(sample, "MC") > 0 ? resident_part(sample, "MC") : NAN;
}

static double resident_code(const struct sample *sample)
{
    return resident_part(sample, "code_resident");
}

static double resident_rest(const struct sample *sample)
{
    double rest = resident(sample) - resident_heap(sample) - fmax(resident_metaspace(sample), 0) -
                  resident_code(sample);
    return rest < 0 ? NAN : rest;
}

static const struct runtime_series series[] = {
    {"Java heap in use", "", java_heap_used},
    {"Java heap surviving", "~", surviving, java_sees_objects},
    {"Native heap", "", native, process_sees_heap},
    {"Direct buffers", "", direct},
    {"Resident", "", resident},
    {"  Java heap", "", resident_heap},
    {"  Metaspace", "~", resident_metaspace},
    {"  Compiled code", "", resident_code},
    {"  The rest", "", resident_rest},
    {0},
};

static char *condition(const struct process *process)
{
    if (!java_heap_exhausted(process))
        return NULL;
    return g_strdup_printf(
        "Live objects all but filled its Java heap of %s (-Xmx).",
        words_bytes((double)process_limit(process, RESOURCE_OBJECTS)->maximum).text);
}

static json_t *describe(const struct process *process)
{
    const struct sample *counted = java_last_counters(process);
    const struct sample *last =
        &g_array_index(process->samples, struct sample, process->samples->len - 1);
    return json_pack("{ss? so sO?}", "distress", process->distress, "surviving_bytes",
                     java_sees_objects(process) ? json_integer(last->kinds[KIND_OBJECT].bytes)
                                                : json_null(),
                     "counters", counted ? counted->counters : NULL);
}

const struct runtime jvm_runtime = {
    .name = "jvm",
    .owner = "the JVM's",
    .folder = "/jvm/",
    .claims = java_claims,
    .provenance = java_provenance,
    .stat_set = jstat_set_for,
    .releaser = java_releaser,
    .shares_cause = java_shares_cause,
    .remark = java_remark,
    .heap = RESOURCE_OBJECTS,
    .heap_exhausted = java_heap_exhausted,
    .collected_at = java_old_collected_at,
    .condition = condition,
    .distress = java_distress,
    .metrics = java_metrics,
    .series = series,
    .json_name = "java",
    .json = describe,
};
