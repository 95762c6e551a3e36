// Divides resident memory. smaps would walk the page tables of the whole heap with the process's
// mmap lock held; this asks only about the areas that are not heap.
#include "recorder/probes/ending.h"
#include "recorder/scan/areas.h"
#include "recorder/scan/scans.h"

// A survey waits this many times as long as the last one took: less if the total has moved.
enum { USUAL_REST = 1000, SHORT_REST = 100, NOTABLE_SHARE = 32 };

static int64_t *part_for(struct residency *parts, const struct area *area)
{
    if (area->kind == AREA_TENURE)
        return &parts->tenure;
    if (area->kind == AREA_MAIN_STACK || area->kind == AREA_STACK)
        return &parts->stacks;
    return area->kind == AREA_MAPPING ? &parts->mappings : NULL;
}

static struct residency divide(struct process *process)
{
    g_auto(Subject) subject = {0};
    subject_init(&subject, process);
    g_autofree struct space *space = space_new(&subject);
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
    if (subject.pagemap < 0 || areas->len == 0 || !ending_is_far(process))
        return (struct residency){-1, -1, -1};
    parts.tenure += ledger;
    parts.mappings += MAX(process->usage.rss_shared - ledger, 0);
    return parts;
}

void residency_measure(struct process *process)
{
    struct usage *usage = &process->usage;
    int64_t own = usage->rss - usage->rss_files;
    bool has_moved = ABS(own - usage->divided_bytes) > own / NOTABLE_SHARE;
    int64_t rest_us = usage->division_cost_ns / 1000 * (has_moved ? SHORT_REST : USUAL_REST);
    // A scan shares the descriptor of the list of mappings, and so its position.
    if (usage->rss < 0 || process->scans.job ||
        process->observed_us < usage->divided_us + rest_us) {
        if (has_moved)
            usage->parts = (struct residency){-1, -1, -1};
        return;
    }
    int64_t started_ns = thread_cpu_ns();
    usage->parts = divide(process);
    usage->divided_bytes = own;
    usage->divided_us = process->observed_us;
    usage->division_cost_ns = thread_cpu_ns() - started_ns;
}
