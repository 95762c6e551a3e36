// A process that is not stopped can hide a pointer from a pass in two ways. It can move it from
// memory that has yet to be read to memory that has been; so unless no thread ran, passes are
// repeated, and a block is lost only if all of them miss it. And it can keep it in a register; so
// what the registers could account for is not called lost, but given to a root that says so.
// At an exit there are no such doubts, since the agent has parked the threads.
#include "recorder/scan/search.h"

#include "recorder/scan/disguises.h"
#include "recorder/scan/doubts.h"
#include "recorder/scan/structures.h"

enum {
    ENOUGH_CALM_PASSES = 24,
    CALM_PASSES_FOR_RESTLESS = 16,
    PASS_INTERVAL_US = 4000, // Lets a thread that was preempted with a pointer run on.
    ENOUGH_CALM_US = 500000,
    MAX_SEARCH_US = 1500000,
    EXIT_HASTE = 16, // An exiting process is waiting, so its times are divided by this.
};
#define MAX_AREA_BYTES (UINT64_C(1) << 40)

struct search {
    const struct scan_target *target;
    int64_t started_us;
    int64_t started_cpu_ns;
    int64_t calm_since_us;
    unsigned passes;
    unsigned calm_passes; // In a row, that reached no suspect.
    unsigned active_threads;
    GArray *suspects;     // The starts of the blocks that every pass has missed.
    GHashTable *restless; // Sites with a block that one pass missed and a later one reached.
    bool kernel_unread;
    bool paused;

    // Those of the current pass.
    struct space *space;
    struct threads *threads;
    GArray *areas;
    struct graph *graph;
};

static void end_pass(struct search *search)
{
    g_clear_pointer(&search->graph, graph_free);
    g_clear_pointer(&search->areas, g_array_unref);
    g_clear_pointer(&search->space, g_free);
    g_clear_pointer(&search->threads, threads_free);
}

static bool has_unreached(const struct blocks *blocks)
{
    for (uint32_t i = 0; i < blocks->count; i++)
        if (blocks->all[i].state != BLOCK_REACHED)
            return true;
    return false;
}

static bool check_extent(const struct space *space, const GArray *areas, GError **error)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < areas->len; i++) {
        const struct area *area = &g_array_index(areas, struct area, i);
        bytes += area->end - area->start;
    }
    if (bytes == 0)
        return fail_with(error, "its list of mappings cannot be read");
    return bytes <= MAX_AREA_BYTES || space_skips_untouched(space) ||
           fail_with(error, "it has reserved more than 1 TB of writable address space, which takes "
                            "Linux 6.7 to search");
}

static struct threads *find_threads(struct search *search, GError **error)
{
    const struct scan_target *target = search->target;
    search->paused = target->mode != SCAN_CONCURRENT;
    if (target->mode == SCAN_PAUSED)
        return threads_pause(target, error);
    struct threads *threads = threads_look(target);
    for (guint i = 0; i < threads->all->len; i++)
        search->paused &= g_array_index(threads->all, struct thread, i).exact;
    return threads;
}

static bool mark_once(struct search *search, GError **error)
{
    const struct scan_target *target = search->target;
    search->threads = find_threads(search, error);
    bool paused = search->paused;
    if (!search->threads)
        return false;
    search->space = space_new(target);
    search->areas = areas_read(search->space);
    if (!check_extent(search->space, search->areas, error))
        return false;
    search->graph = graph_read(search->space, search->suspects->len * sizeof(uint64_t));
    if (!search->graph)
        return fail_with(error,
                         "its heap has more than %u blocks, or too many for the recorder's memory",
                         target->max_blocks);
    for (size_t i = 0; runtimes[i]; i++)
        if (runtimes[i]->mark_variables)
            runtimes[i]->mark_variables(search->graph);
    roots_mark(search->graph, search->areas, search->threads);
    if (has_unreached(search->graph->blocks))
        search->kernel_unread = !roots_mark_kernel(search->graph, search->threads);
    g_autoptr(Threads) after = paused ? NULL : threads_look(target);
    search->active_threads = paused ? 0 : threads_count_active(search->threads, after);
    search->passes++;
    return !target->abandoned || fail_with(error, "it was abandoned");
}

// Marks what is new, or was reached by an earlier pass. Returns whether a suspect was reached.
static bool compare_with_earlier_passes(struct search *search)
{
    struct graph *graph = search->graph;
    const uint64_t *suspects = (const uint64_t *)search->suspects->data;
    uint32_t root = graph_add_root(graph, (struct root){ROOT_MOVING});
    bool rescued = false;
    for (uint32_t i = 0, next = 0; i < graph->blocks->count; i++) {
        const struct block *block = &graph->blocks->all[i];
        while (next < search->suspects->len && suspects[next] < block_start(block))
            next++;
        bool suspect = next < search->suspects->len && suspects[next] == block_start(block);
        bool reached = block->state == BLOCK_REACHED;
        bool changed = search->passes > 1 && !block->newborn && suspect == reached;
        if (changed && reached)
            g_hash_table_add(search->restless, GUINT_TO_POINTER(graph_site_of(graph, block)));
        rescued |= changed && reached;
        if (!reached && (changed || block->newborn))
            graph_reach(graph, i, root);
    }
    graph_spread(graph);
    return rescued;
}

static int64_t pass_cost_ns(const struct search *search)
{
    return (thread_cpu_ns() - search->started_cpu_ns) / search->passes;
}

static bool can_afford_pass(const struct search *search)
{
    int64_t allowance_ns = search->target->allowance_ns;
    return !allowance_ns || search->passes == 1 ||
           pass_cost_ns(search) * (search->passes + 1) <= allowance_ns;
}

static bool needs_another_pass(struct search *search)
{
    int64_t now_us = g_get_monotonic_time();
    if (compare_with_earlier_passes(search) || search->passes == 1) {
        search->calm_passes = 0;
        search->calm_since_us = now_us;
    } else {
        search->calm_passes++;
    }
    int haste = search->target->mode == SCAN_EXIT ? EXIT_HASTE : 1;
    const struct blocks *blocks = search->graph->blocks;
    if (search->active_threads == 0 || !has_unreached(blocks) || !can_afford_pass(search) ||
        search->calm_passes >= ENOUGH_CALM_PASSES ||
        now_us - search->calm_since_us > ENOUGH_CALM_US / haste ||
        (search->passes > 1 && now_us - search->started_us > MAX_SEARCH_US / haste))
        return false;
    g_array_set_size(search->suspects, 0);
    for (uint32_t i = 0; i < blocks->count; i++)
        if (blocks->all[i].state != BLOCK_REACHED)
            g_array_append_vals(search->suspects, &(uint64_t){block_start(&blocks->all[i])}, 1);
    g_usleep(PASS_INTERVAL_US / haste);
    return true;
}

static struct search_result *conclude(struct search *search)
{
    const struct scan_target *target = search->target;
    struct graph *graph = search->graph;
    graph_divide_lost(graph);
    if (has_unreached(graph->blocks))
        disguises_mark(graph, search->areas, search->threads);
    bool is_restless = search->active_threads > 0 && search->calm_passes < CALM_PASSES_FOR_RESTLESS;
    GHashTable *doubted =
        search->paused || target->single_threaded || !has_unreached(graph->blocks)
            ? g_hash_table_new(NULL, NULL)
            : doubts_excuse(graph, search->areas, search->threads, search->active_threads,
                            is_restless ? search->restless : NULL, search->kernel_unread);
    graph_settle_paths(graph);
    struct search_result *result = g_atomic_rc_box_new(struct search_result);
    *result = (struct search_result){g_array_ref(graph->roots),
                                     g_array_ref(graph->groups),
                                     structures_describe(graph),
                                     .doubted = doubted,
                                     .thread_count = search->threads->all->len,
                                     .tick = target->tick};
    result->kernel_unread = search->kernel_unread && g_hash_table_size(result->losses) > 0;
    result->remembered = losses_weigh(result->losses, graph, search->paused);
    result->pass_cost_ns = pass_cost_ns(search);
    return result;
}

struct search_result *search_run(const struct scan_target *target, GError **error)
{
    g_autoptr(GArray) suspects = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GHashTable) restless = g_hash_table_new(NULL, NULL);
    struct search search = {target, g_get_monotonic_time(), thread_cpu_ns(), .suspects = suspects,
                            .restless = restless};
    bool marked = false;
    while ((marked = mark_once(&search, error)) && needs_another_pass(&search))
        end_pass(&search);
    struct search_result *result = marked ? conclude(&search) : NULL;
    bool was_held = !search.threads || threads_resume(search.threads);
    bool is_gone = search.space && space_is_gone(search.space);
    if (is_gone || !was_held) {
        g_clear_pointer(&result, search_result_unref);
        g_clear_error(error);
        fail_with(error, is_gone
                             ? "it ended during the scan"
                             : "the recorder was held up, so the process was let go; scan again");
    }
    end_pass(&search);
    return result;
}

struct search_result *search_result_ref(struct search_result *result)
{
    return g_atomic_rc_box_acquire(result);
}

static void clear_result(void *data)
{
    struct search_result *result = data;
    g_array_unref(result->roots);
    g_array_unref(result->groups);
    g_hash_table_unref(result->losses);
    g_array_unref(result->remembered);
    g_hash_table_unref(result->doubted);
}

void search_result_unref(struct search_result *result)
{
    g_atomic_rc_box_release_full(result, clear_result);
}
