// Divides resident memory. smaps would walk the page tables of the whole heap with the process's
// mmap lock held; this asks only about the areas that are not heap.
#include "recorder/probes/ending.h"
#include "recorder/scan/areas.h"
#include "recorder/scan/scans.h"
#include "support/proc.h"

#include <inttypes.h>

// A survey waits this many times as long as the last one took: less if the total has moved.
enum { USUAL_REST = 4000, SHORT_REST = 100, NOTABLE_SHARE = 32 };

static int64_t *part_for(struct residency *parts, const struct area *area)
{
    if (area->kind == AREA_TENURE)
        return &parts->tenure;
    if (area->kind == AREA_MAIN_STACK || area->kind == AREA_STACK)
        return &parts->stacks;
    return area->kind == AREA_MAPPING ? &parts->mappings : NULL;
}

// A thread's key is the address of its control block, which lies in its stack.
static void size_threads(struct process *process, struct site *site, struct space *space,
                         const GArray *areas)
{
    for (GList *link = site->handles->members.head; link; link = link->next) {
        struct handle *thread = link->data;
        const struct area *stack = areas_find(areas, ~thread->key);
        if (!stack || stack->kind != AREA_STACK)
            continue;
        int64_t bytes = space_resident_bytes(space, stack->start, stack->end);
        if (bytes != thread->bytes)
            sites_change(process->sites, site,
                         (struct cohort){thread->birth, 0, bytes - thread->bytes});
        thread->bytes = bytes;
    }
}

// A mapping keeps its file's disk space, even once the file is deleted.
static void note_if_deleted(const struct process *process, struct handle *mapping)
{
    if (!mapping->label || !*mapping->label->text || mapping->label_is_from_proc)
        return;
    g_autofree char *link =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->proc_task,
                        ~mapping->key, page_ceiling(~mapping->key + mapping->bytes));
    g_autofree char *target = g_file_read_link(link, NULL);
    if (!target || !proc_deleted_path_bytes(target) || g_str_has_prefix(target, "/dev/"))
        return;
    g_autofree char *label = g_utf8_make_valid(target, -1);
    handle_set_label(mapping, label);
    mapping->label_is_from_proc = true;
}

static void weigh_mappings(struct process *process, struct site *site, struct space *space)
{
    GHashTable **weights = &process->scans->mapping_weights;
    *weights = *weights ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct mapping_weight now = {.unsaved = true};
    for (GList *link = site->handles->members.head; link; link = link->next) {
        struct handle *mapping = link->data;
        note_if_deleted(process, mapping);
        now.mapped += mapping->bytes;
        now.resident +=
            MIN(space_resident_bytes(space, ~mapping->key, ~mapping->key + mapping->bytes),
                mapping->bytes);
    }
    const struct mapping_weight *before = g_hash_table_lookup(*weights, site);
    if (before ? before->mapped != now.mapped || before->resident != now.resident : now.mapped > 0)
        g_hash_table_insert(*weights, site, g_memdup2(&now, sizeof now));
}

static void weigh_handles(struct process *process, struct space *space, const GArray *areas)
{
    space->with_file_pages = true;
    for (guint i = 0; i < process->handles->grouped->len; i++) {
        struct site *site = process->handles->grouped->pdata[i];
        if (site->kind == KIND_THREAD)
            size_threads(process, site, space, areas);
        else if (site->kind == KIND_MMAP)
            weigh_mappings(process, site, space);
    }
}

static struct residency divide(struct process *process)
{
    g_auto(ScanTarget) target = {0};
    target_init(&target, process);
    g_autofree struct space *space = space_new(&target);
    g_autoptr(GArray) areas = areas_read(space);
    struct residency parts = {0};
    int64_t ledger = 0;
    for (guint i = 0; i < areas->len; i++) {
        const struct area *area = &g_array_index(areas, struct area, i);
        int64_t *part = part_for(&parts, area);
        // The kernel counts files and shared memory itself, and the ledger is among the latter.
        space->with_file_pages = area->shared;
        if (part && (!area->shared || area->kind == AREA_TENURE))
            *(area->shared ? &ledger : part) += space_resident_bytes(space, area->start, area->end);
    }
    if (target.pagemap < 0 || areas->len == 0 || !ending_is_far(process))
        return (struct residency){-1, -1, -1};
    weigh_handles(process, space, areas);
    parts.tenure += ledger;
    parts.mappings += MAX(process->probes->usage.rss_shared - ledger, 0);
    return parts;
}

void residency_measure(struct process *process)
{
    const struct usage *usage = &process->probes->usage;
    struct scan_state *state = process->scans;
    int64_t own = usage->rss - usage->rss_files;
    bool has_moved = ABS(own - state->divided_bytes) > own / NOTABLE_SHARE;
    int64_t rest_us = state->division_cost_ns / 1000 * (has_moved ? SHORT_REST : USUAL_REST);
    // A scan shares the descriptor of the list of mappings, and so its position.
    if (usage->rss < 0 || process->probes->is_outside || process->scans->job ||
        process->observed_us < state->divided_us + rest_us) {
        if (has_moved)
            state->parts = (struct residency){-1, -1, -1};
        return;
    }
    int64_t started_ns = thread_cpu_ns();
    state->parts = divide(process);
    state->divided_bytes = own;
    state->divided_us = process->observed_us;
    state->division_cost_ns = thread_cpu_ns() - started_ns;
}
