// What the judge is told of a whole process, and what its verdicts add up to.
#include "model/private.h"

#include "judge/parameters.h"

#include <string.h>

static int64_t last_memory_use(const struct process *process)
{
    for (guint i = process->samples->len; i-- > 0;)
        if (g_array_index(process->samples, struct sample, i).memory_used > 0)
            return g_array_index(process->samples, struct sample, i).memory_used;
    return 0;
}

// At these limits malloc fails and the process lives on. It has reached one if there is no room for
// another step like its last. Gives the tick of that step, or else zero.
static uint32_t refused_memory_at(const struct process *process, const struct limit *limit)
{
    if (!g_str_has_prefix(limit->source, "RLIMIT_"))
        return 0;
    int64_t used = last_memory_use(process);
    uint32_t tick = 0;
    for (guint i = process->samples->len; i-- > 0;) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        if (sample->memory_used > 0 && sample->memory_used < used)
            return supply_is_spent(limit->maximum, used, used - sample->memory_used) ? tick : 0;
        tick = sample->tick;
    }
    return 0;
}

// A runtime collects when it reaches such a limit, so only what it must keep can stay there.
static bool stays_full(const struct process *process, const struct limit *limit)
{
    enum { SAMPLES = 3 };
    guint count = process->samples->len;
    guint needed = process->exit_code > 0 ? 1 : SAMPLES;
    for (guint i = 1; i <= needed; i++)
        if (i > count ||
            (double)sample_use(&g_array_index(process->samples, struct sample, count - i),
                               limit->resource) < (1 - ROOM_SHARE) * (double)limit->maximum)
            return false;
    return true;
}

static void find_supplies(const struct process *process, struct supply supplies[RESOURCE_COUNT])
{
    for (guint i = 0; i < process->limits->len; i++) {
        const struct limit *limit = &g_array_index(process->limits, struct limit, i);
        const struct resource_traits *traits = &resource_traits[limit->resource];
        struct supply *supply = &supplies[limit->resource];
        *supply = (struct supply){MAX(limit->used, 0), limit->maximum};
        supply->exhausted =
            traits->counted && supply->limit && supply->used + traits->spare >= supply->limit;
        for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
            if (kind_traits[kind].awaits_collector && kind_traits[kind].resource == limit->resource)
                supply->exhausted = stays_full(process, limit);
        if (limit->resource == RESOURCE_MEMORY)
            supply->reached_at = refused_memory_at(process, limit);
    }
    supplies[RESOURCE_MEMORY].used = last_memory_use(process);
    supplies[RESOURCE_MEMORY].exhausted =
        process->oom_killed > 0 || supplies[RESOURCE_MEMORY].reached_at > 0;
    if (process->runtime->heap_exhausted)
        supplies[process->runtime->heap].exhausted = process->runtime->heap_exhausted(process);
    guint count = process->samples->len;
    for (enum resource resource = 0; count > 0 && resource < RESOURCE_COUNT; resource++)
        if (resource_traits[resource].measure && !resource_traits[resource].counted)
            supplies[resource].used =
                sample_use(&g_array_index(process->samples, struct sample, count - 1), resource);
    if (process->runtime->pools_objects)
        supplies[RESOURCE_OBJECTS] = supplies[RESOURCE_MEMORY];
}

struct timeline *timeline_of(const struct process *process)
{
    g_autofree struct timeline_sample *samples =
        g_new(struct timeline_sample, process->samples->len);
    const struct runtime *runtime = process->runtime;
    for (guint i = 0; i < process->samples->len; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        samples[i] =
            (struct timeline_sample){sample->tick, sample->observed_at, sample->allocations};
        samples[i].cpu_us = MAX(sample->cpu_us, i ? samples[i - 1].cpu_us : 0);
        int64_t *held = samples[i].held;
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
            held[resource] = MAX(sample_use(sample, resource), 0);
        held[RESOURCE_MEMORY] = sample->peak_bytes + (runtime->heap ? held[runtime->heap]
                                                                    : MAX(sample->rss_mappings, 0));
        if (runtime->pools_objects)
            held[RESOURCE_OBJECTS] = held[RESOURCE_MEMORY] += sample->pooled_bytes;
    }
    bool orderly = process->state == PROCESS_EXITED || process->state == PROCESS_EXECED;
    enum ending otherwise = process->state == PROCESS_DIED ? ENDING_KILLED : ENDING_NONE;
    struct process_facts facts = {
        .tick = process->tick,
        .tick_us = process->tick_us,
        .old_after_ticks = process->old_after_ticks,
        .ending = orderly ? ENDING_ORDERLY : otherwise,
        .objects_are_memory = runtime->pools_objects,
        .old_objects_collected_at = runtime->collected_at ? runtime->collected_at(process) : 0,
        .samples = samples,
        .sample_count = process->samples->len,
    };
    find_supplies(process, facts.supplies);
    for (guint i = 0; i < process->private->sites->len; i++) {
        const struct site *site = process->private->sites->pdata[i];
        facts.sites_with_losses += site->scan && site->scan->lost > 0;
    }
    return timeline_new(&facts);
}

void process_sum_verdicts(struct process *process)
{
    struct process_private *private = process->private;
    const struct site *likeliest = NULL;
    double doubts[RESOURCE_COUNT] = {0};
    private->has_findings = false;
    memset(private->grows, 0, sizeof private->grows);
    private->lost_once = (struct amount){0};
    for (guint i = 0; i < process->sites->len; i++) {
        const struct site *site = process->sites->pdata[i];
        bool grave = site->verdict >= VERDICT_SUSPECT;
        private->has_findings |= grave;
        doubts[kind_traits[site->kind].resource] += site->doubt;
        for (enum resource resource = 0; grave && resource < RESOURCE_COUNT; resource++) {
            private->grows[resource] |= resource == kind_traits[site->kind].resource ||
                                        resource_traits[resource].measure == site->kind;
        }
        if (site->doubt > (likeliest ? likeliest->doubt : 0))
            likeliest = site;
        if (site->reason == REASON_LOST_ONCE) {
            private->lost_once.live += site_lost(site);
            private->lost_once.bytes += site->scan->lost_bytes;
        }
    }
    g_free(private->rising);
    bool rising = false;
    private->exhausted = NULL;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        bool exhausted = timeline_process(private->timeline)->supplies[resource].exhausted;
        exhausted &= resource != RESOURCE_OBJECTS || !process->runtime->pools_objects;
        private->exhausted = exhausted ? resource_traits[resource].name : private->exhausted;
        rising |= doubts[resource] >= 1;
        // Objects that have only risen may be garbage, which is collected before any limit.
        private->grows[resource] |= doubts[resource] >= 1 &&
                                    !(process->runtime->heap && resource == process->runtime->heap);
    }
    private->grows[RESOURCE_MEMORY] |=
        process->runtime->pools_objects && private->grows[RESOURCE_OBJECTS];
    private->rising = rising && likeliest ? site_location(likeliest) : NULL;
    limits_forecast(process);
}
