#include "runtimes/jvm/probe/off_heap.h"

#include "recorder/probes/ending.h"
#include "recorder/probes/leisure.h"
#include "recorder/probes/probes.h"
#include "recorder/scan/space.h"
#include "runtimes/jvm/figures.h"

// The parts rarely move unless the whole does. They are weighed again once it has moved by the
// first share, and are unknown from the second.
enum { NOTABLE_SHARE = 128, MISLEADING_SHARE = 16, MOST_TICKS = 60 };

static int64_t resident_between(struct space *space, const uint64_t bounds[2])
{
    return bounds[0] && bounds[0] < bounds[1] ? space_resident_bytes(space, bounds[0], bounds[1])
                                              : 0;
}

static void weigh(struct process *process, struct off_heap *state, const uint64_t *figures)
{
    g_auto(ScanTarget) target = {0};
    target_init(&target, process);
    g_autofree struct space *space = space_new(&target);
    int64_t heap = resident_between(space, figures + FIGURE_HEAP_START);
    int64_t code = resident_between(space, figures + FIGURE_CODE_START);
    if (target.pagemap >= 0 && ending_is_far(process)) {
        state->heap_resident = heap;
        state->code_resident = code;
        state->whole_resident = process->probes->usage.rss;
        state->tick = process->tick;
    }
}

static bool has_moved(const struct process *process, const struct off_heap *state, int share)
{
    int64_t whole = process->probes->usage.rss;
    return whole > 0 && ABS(whole - state->whole_resident) > whole / share;
}

void off_heap_set_limits(struct process *process, const json_t *columns)
{
    struct runtime_status jvm = reader_runtime(process->reader, RUNTIME_JVM);
    struct limit *limits = process->probes->limits;
    int64_t direct = (int64_t)jvm.figures[FIGURE_DIRECT_LIMIT];
    if (direct > 0 || process->sites->totals[KIND_BUFFER].bytes > 0 ||
        limits[RESOURCE_DIRECT_MEMORY].source)
        limits[RESOURCE_DIRECT_MEMORY] =
            (struct limit){direct > 0 ? "-XX:MaxDirectMemorySize" : "-Xmx",
                           process->sites->totals[KIND_BUFFER].bytes,
                           direct > 0 ? direct : (int64_t)jvm.heap_limit};
    const json_t *committed = json_object_get(columns, "MC");
    int64_t metaspace = (int64_t)jvm.figures[FIGURE_METASPACE_LIMIT];
    if (metaspace > 0 && committed)
        limits[RESOURCE_METASPACE] =
            (struct limit){"-XX:MaxMetaspaceSize", json_integer_value(committed) ?: -1, metaspace};
}

void off_heap_weigh(struct process *process, struct off_heap *state, json_t *columns)
{
    struct runtime_status jvm = reader_runtime(process->reader, RUNTIME_JVM);
    bool is_outdated =
        has_moved(process, state, NOTABLE_SHARE) || process->tick - state->tick >= MOST_TICKS;
    if (process_is_running(process) && is_outdated && !survey_can_wait(&state->survey, process) &&
        survey_begin(&state->survey, process->observed_us)) {
        weigh(process, state, jvm.figures);
        survey_end(&state->survey, process->observed_us, process->settings->tick_us);
    }
    if (has_moved(process, state, MISLEADING_SHARE))
        return;
    if (state->heap_resident > 0)
        json_object_set_new(columns, "heap_resident", json_integer(state->heap_resident));
    if (state->code_resident > 0)
        json_object_set_new(columns, "code_resident", json_integer(state->code_resident));
}
