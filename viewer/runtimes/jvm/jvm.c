// What the viewer knows of HotSpot.
#include "model/runtime.h"
#include "runtimes/jvm/code.h"
#include "runtimes/jvm/heap.h"
#include "runtimes/jvm/jstat.h"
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

static const struct runtime_series series[] = {
    {"Java heap in use", "", java_heap_used},
    {"Java heap surviving", "~", surviving, java_sees_objects},
    {"Native heap", "", native, process_sees_heap},
    {"Resident", "", resident},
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
    return json_pack("{so sO?}", "surviving_bytes",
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
    .heap = RESOURCE_OBJECTS,
    .heap_exhausted = java_heap_exhausted,
    .collected_at = java_old_collected_at,
    .condition = condition,
    .series = series,
    .json_name = "java",
    .json = describe,
};
