#include "judge/timeline.h"

#include "judge/parameters.h"

struct timeline {
    struct process_facts process;
    struct timeline_sample samples[]; // Each gives the most that was held from its tick onwards.
};

bool supply_is_spent(int64_t limit, int64_t used, int64_t step)
{
    return (double)(limit - used) < MIN(MAX((double)step, LEAST_ROOM), ROOM_SHARE * (double)limit);
}

struct timeline *timeline_new(const struct process_facts *process)
{
    struct timeline *timeline =
        g_malloc(sizeof *timeline + process->sample_count * sizeof *process->samples);
    timeline->process = *process;
    timeline->process.samples = timeline->samples;
    timeline->process.old_after_ticks = MAX(process->old_after_ticks, 1);
    for (size_t i = 0; i < process->sample_count; i++)
        timeline->samples[i] = process->samples[i];
    for (size_t i = process->sample_count; i-- > 1;) {
        int64_t *held = timeline->samples[i - 1].held;
        for (int resource = 0; resource < RESOURCE_COUNT; resource++)
            held[resource] = MAX(held[resource], timeline->samples[i].held[resource]);
    }
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    g_free(timeline);
}

const struct process_facts *timeline_process(const struct timeline *timeline)
{
    return &timeline->process;
}

// The first sample at or after `tick`, or else the last. There must be one.
static const struct timeline_sample *sample_after(const struct process_facts *process, double tick)
{
    size_t low = 0;
    for (size_t high = process->sample_count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (process->samples[middle].tick < tick)
            low = middle + 1;
        else
            high = middle;
    }
    return &process->samples[low];
}

struct moment {
    double time_us;
    double allocations;
    double cpu_us;
};

static struct moment moment_at(const struct process_facts *process, double tick)
{
    if (process->sample_count == 0)
        return (struct moment){tick * (double)process->tick_us};
    const struct timeline_sample *next = sample_after(process, tick);
    struct moment moment = {(double)next->observed_at, (double)next->allocations,
                            (double)next->cpu_us};
    double before = next->tick - tick;
    if (next == process->samples || before <= 0) {
        moment.time_us -= before * (double)process->tick_us;
        return moment;
    }
    double share = before / (next->tick - next[-1].tick);
    moment.time_us -= share * (double)(next->observed_at - next[-1].observed_at);
    moment.allocations -= share * (double)(next->allocations - next[-1].allocations);
    moment.cpu_us -= share * (double)(next->cpu_us - next[-1].cpu_us);
    return moment;
}

double timeline_seconds(const struct timeline *timeline, double from_tick, double to_tick)
{
    const struct process_facts *process = &timeline->process;
    double us = moment_at(process, to_tick).time_us - moment_at(process, from_tick).time_us;
    // The wall clock may have been set back.
    return (us > 0 ? us : (to_tick - from_tick) * (double)process->tick_us) / G_USEC_PER_SEC;
}

double timeline_allocations(const struct timeline *timeline, double from_tick, double to_tick)
{
    return moment_at(&timeline->process, to_tick).allocations -
           moment_at(&timeline->process, from_tick).allocations;
}

double timeline_centre(const struct timeline *timeline, double from_tick, double to_tick)
{
    // Simpson's rule, for the area under the share that is done.
    double all = timeline_allocations(timeline, from_tick, to_tick);
    double half = timeline_allocations(timeline, from_tick, (from_tick + to_tick) / 2);
    return all > 0 ? 1 - (4 * half / all + 1) / 6 : 0.5;
}

static double activity_between(const struct process_facts *process, struct moment pace, double from,
                               double to)
{
    struct moment start = moment_at(process, from);
    struct moment end = moment_at(process, to);
    double allocations = (end.allocations - start.allocations) / (to - from) / WORKING_ALLOCATIONS;
    double cpu_us = (end.cpu_us - start.cpu_us) / (to - from) / WORKING_CPU;
    if (pace.cpu_us > 0 && cpu_us >= pace.cpu_us)
        return 1;
    if (pace.allocations > 0)
        return CLAMP(allocations / pace.allocations, 0, 1);
    return pace.cpu_us > 0 ? MAX(0, cpu_us) / pace.cpu_us : 1;
}

double timeline_activity(const struct timeline *timeline, double since, double tick, double until,
                         double handles)
{
    const struct process_facts *process = &timeline->process;
    if (tick <= since || until <= tick)
        return 1;
    struct moment start = moment_at(process, since);
    struct moment end = moment_at(process, tick);
    struct moment pace = {.allocations = (end.allocations - start.allocations) / (tick - since),
                          .cpu_us = (end.cpu_us - start.cpu_us) / (tick - since)};
    // Where work shows in allocations, a trace of CPU time is only a loop that polls for more.
    if (pace.cpu_us < POLLING_CPU * (double)process->tick_us &&
        end.allocations > WORK_PER_HANDLE * handles && pace.allocations > 0)
        pace.cpu_us = 0;
    // The median of three, since one flurry, such as a shutdown, is no continuing work.
    double third = (until - tick) / 3;
    double a = activity_between(process, pace, tick, tick + third);
    double b = activity_between(process, pace, tick + third, until - third);
    double c = activity_between(process, pace, until - third, until);
    return CLAMP(c, MIN(a, b), MAX(a, b));
}

double timeline_most_held(const struct timeline *timeline, enum resource resource, double tick)
{
    const struct process_facts *process = &timeline->process;
    if (process->sample_count == 0)
        return 0;
    const int64_t *held = sample_after(process, tick)->held;
    // Direct buffers are weighed against all memory: one pool that fills is most of the buffers,
    // but little of the process.
    return (double)(held[resource] +
                    (resource == RESOURCE_DIRECT_MEMORY ? held[RESOURCE_MEMORY] : 0));
}
