#include "judge/timeline.h"

// Timers keep an idle daemon allocating a little.
static const double IDLE_SHARE = 0.05;

struct timeline {
    struct process_facts process;
    struct timeline_sample samples[];
};

struct timeline *timeline_new(const struct process_facts *process)
{
    struct timeline *timeline =
        g_malloc(sizeof *timeline + process->sample_count * sizeof *process->samples);
    timeline->process = *process;
    timeline->process.samples = timeline->samples;
    timeline->process.old_after_ticks = MAX(process->old_after_ticks, 1);
    for (size_t i = 0; i < process->sample_count; i++)
        timeline->samples[i] = process->samples[i];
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

struct moment {
    double time_us;
    double allocations;
};

static struct moment moment_at(const struct process_facts *process, double tick)
{
    if (process->sample_count == 0)
        return (struct moment){tick * (double)process->tick_us, 0};
    size_t low = 0;
    size_t high = process->sample_count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (process->samples[middle].tick < tick)
            low = middle + 1;
        else
            high = middle;
    }
    const struct timeline_sample *next = &process->samples[low];
    struct moment moment = {(double)next->observed_at, (double)next->allocations};
    double before = next->tick - tick;
    if (low == 0 || before <= 0) {
        moment.time_us -= before * (double)process->tick_us;
        return moment;
    }
    double share = before / (next->tick - next[-1].tick);
    moment.time_us -= share * (double)(next->observed_at - next[-1].observed_at);
    moment.allocations -= share * (double)(next->allocations - next[-1].allocations);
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

bool timeline_idle_after(const struct timeline *timeline, double since, double tick)
{
    double now = timeline->process.tick;
    return since < tick && tick < now &&
           timeline_allocations(timeline, tick, now) / (now - tick) <
               IDLE_SHARE * timeline_allocations(timeline, since, tick) / (tick - since);
}
