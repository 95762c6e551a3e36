#include "top/snapshot.h"

struct process_key process_key_of(const struct process *process)
{
    return (struct process_key){g_quark_from_string(process->path), process->id};
}

bool process_has_key(const struct process *process, struct process_key key)
{
    return process->id == key.id && g_quark_from_string(process->path) == key.path;
}

struct process *process_with_key(const struct model *model, struct process_key key)
{
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; i < processes->len; i++)
        if (process_has_key(processes->pdata[i], key))
            return processes->pdata[i];
    return NULL;
}

static void forget_timelines(struct snapshot *snapshot)
{
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
        g_clear_pointer(&snapshot->timelines[kind], g_array_unref);
}

static void draw_up_timelines(struct snapshot *snapshot)
{
    forget_timelines(snapshot);
    snapshot->last_observed_at = snapshot->process->observed_at;
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
        snapshot->timelines[kind] = process_generations(snapshot->process, kind);
}

static void forget_focus(struct snapshot *snapshot)
{
    forget_timelines(snapshot);
    g_clear_pointer(&snapshot->tree, call_tree_free);
    g_clear_pointer(&snapshot->placements, g_array_unref);
}

void snapshot_free(struct snapshot *snapshot)
{
    forget_focus(snapshot);
    g_free(snapshot);
}

// Needs the samples.
static void set_focus(struct snapshot *snapshot, struct process *process)
{
    forget_focus(snapshot);
    snapshot->process = process;
    draw_up_timelines(snapshot);
    snapshot->tree = call_tree_new();
    snapshot->placements = g_array_new(false, false, sizeof(struct placement));
}

bool snapshot_focus(struct snapshot *snapshot, struct process *process, GError **error)
{
    if (!process_load_sites(process, error))
        return false;
    set_focus(snapshot, process);
    return true;
}

// Of a restarted service, the life that goes on matters more than the one that ended.
static struct process *most_telling(const struct snapshot *snapshot)
{
    struct process *usual = model_main_process(snapshot->model);
    const GPtrArray *findings = snapshot->conclusion->findings;
    for (guint i = 0; usual && i < findings->len; i++) {
        const GPtrArray *parts = ((struct finding *)findings->pdata[i])->parts;
        for (guint j = 0; j < parts->len; j++) {
            struct process *process = ((struct finding_part *)parts->pdata[j])->process;
            if (process->state == PROCESS_RUNNING || usual->state != PROCESS_RUNNING)
                return process;
        }
    }
    return usual;
}

// A moment before the process can be shown becomes the first at which it can.
static bool rewind_focus(struct snapshot *snapshot, int64_t moment, GError **error)
{
    struct process_key key = process_key_of(snapshot->process);
    const GArray *timeline = snapshot->timelines[KIND_HEAP];
    for (guint next = 0; model_set_moment(snapshot->model, moment, error);) {
        if (process_with_key(snapshot->model, key) || moment == 0)
            return true;
        while (next < timeline->len &&
               g_array_index(timeline, struct generations, next).at <= moment)
            next++;
        moment = next < timeline->len ? g_array_index(timeline, struct generations, next).at : 0;
    }
    return false;
}

static bool fill(struct snapshot *snapshot, struct process_key focus, int64_t moment,
                 GError **error)
{
    struct model *model = snapshot->model;
    if (!model_set_moment(model, 0, error))
        return false;
    struct process *process = process_with_key(model, focus);
    if (moment && process) {
        if (!process_load_samples(process, error))
            return false;
        set_focus(snapshot, process);
        if (!rewind_focus(snapshot, moment, error))
            return false;
    }
    snapshot->conclusion = model_conclude(model, error);
    if (!snapshot->conclusion)
        return false;
    if (snapshot->process)
        return process_load_sites(snapshot->process, error);
    process = process ?: most_telling(snapshot);
    return process ? snapshot_focus(snapshot, process, error)
                   : fail_with(error, "the recording no longer holds a process to show");
}

struct snapshot *snapshot_take(struct model *model, struct process_key focus, int64_t moment,
                               GError **error)
{
    struct snapshot *snapshot = g_new0(struct snapshot, 1);
    snapshot->model = model;
    if (!fill(snapshot, focus, moment, error))
        g_clear_pointer(&snapshot, snapshot_free);
    return snapshot;
}

enum movement snapshot_follow(struct snapshot *snapshot)
{
    enum movement most = MOVED_NOT;
    const GPtrArray *processes = model_processes(snapshot->model);
    for (guint i = 0; i < processes->len; i++) {
        enum movement movement = process_follow(processes->pdata[i]);
        most = MAX(most, movement);
        if (movement && processes->pdata[i] == snapshot->process)
            draw_up_timelines(snapshot);
    }
    return most;
}

bool snapshot_has_tree(const struct snapshot *snapshot)
{
    return snapshot->placements->len == snapshot->process->sites->len;
}

void snapshot_grow_tree(struct snapshot *snapshot, int64_t budget_us)
{
    int64_t started_at = g_get_monotonic_time();
    bool batched = process_begin_batch(snapshot->process);
    while (!snapshot_has_tree(snapshot) && g_get_monotonic_time() - started_at < budget_us) {
        g_autofree struct stack *stack =
            site_stack(snapshot->process->sites->pdata[snapshot->placements->len]);
        struct placement placement = {call_tree_add(snapshot->tree, snapshot->tree->root, stack),
                                      stack_blamed(stack)};
        g_array_append_val(snapshot->placements, placement);
    }
    if (batched)
        process_end_batch(snapshot->process);
}
