#include "model/memory.h"

#include "model/runtime.h"
#include "text/words.h"

enum {
    NOTABLE_GROWTH_BYTES = 8 << 20,
    BLOCK_OVERHEAD_BYTES = 48, // The most that a common allocator and tenure add to a small block.
};

const char *memory_part_name(enum memory_part part)
{
    static const char *const names[] = {"heap",   "allocator", "mappings",
                                        "stacks", "files",     "tenure"};
    return names[part];
}

static int64_t heap_bytes(const struct sample *sample)
{
    return sample->kinds[KIND_HEAP].bytes + sample->pooled_bytes;
}

bool memory_split(const struct sample *sample, int64_t parts[MEMORY_PART_COUNT])
{
    if (sample->rss <= 0)
        return false;
    // The measured parts come first: a live block that was never touched is not resident.
    const struct {
        enum memory_part part;
        int64_t bytes;
    } claims[] = {
        {MEMORY_FILES, sample->rss_files},   {MEMORY_TENURE, sample->rss_tenure},
        {MEMORY_STACKS, sample->rss_stacks}, {MEMORY_MAPPINGS, sample->rss_mappings},
        {MEMORY_HEAP, heap_bytes(sample)},   {MEMORY_ALLOCATOR, sample->rss},
    };
    int64_t left = sample->rss;
    for (size_t i = 0; i < G_N_ELEMENTS(claims); i++)
        left -= parts[claims[i].part] = CLAMP(claims[i].bytes, 0, left);
    return true;
}

bool memory_part_measured(const struct sample *sample, enum memory_part part)
{
    const int64_t figures[MEMORY_PART_COUNT] = {
        [MEMORY_ALLOCATOR] = MIN(MIN(sample->rss_mappings, sample->rss_stacks),
                                 MIN(sample->rss_files, sample->rss_tenure)),
        [MEMORY_MAPPINGS] = sample->rss_mappings,
        [MEMORY_STACKS] = sample->rss_stacks,
        [MEMORY_FILES] = sample->rss_files,
        [MEMORY_TENURE] = sample->rss_tenure,
    };
    return figures[part] != UNKNOWN;
}

// The first sample from `index` on, in the direction of `step`, that knows its rss.
static const struct sample *measured_sample(const struct process *process, int64_t index, int step)
{
    for (; index >= 0 && index < process->samples->len; index += step)
        if (g_array_index(process->samples, struct sample, index).rss > 0)
            return &g_array_index(process->samples, struct sample, index);
    return NULL;
}

const struct sample *memory_last_sample(const struct process *process)
{
    return measured_sample(process, (int64_t)process->samples->len - 1, -1);
}

// The part, other than the heap, that makes up most of a notable growth; otherwise MEMORY_HEAP.
static enum memory_part main_growth(const struct sample *from, const struct sample *to)
{
    int64_t before[MEMORY_PART_COUNT];
    int64_t after[MEMORY_PART_COUNT];
    if (!from || !memory_split(from, before) || !memory_split(to, after))
        return MEMORY_HEAP;
    double growth = (double)(to->rss - from->rss);
    if (growth < NOTABLE_GROWTH_BYTES || growth < (double)from->rss / 5)
        return MEMORY_HEAP;
    double blocks = (double)to->kinds[KIND_HEAP].live - (double)from->kinds[KIND_HEAP].live;
    for (enum memory_part part = MEMORY_ALLOCATOR; part < MEMORY_PART_COUNT; part++) {
        double overhead = part == MEMORY_ALLOCATOR ? MAX(blocks, 0) * BLOCK_OVERHEAD_BYTES : 0;
        if ((double)(after[part] - before[part]) - overhead > growth * 0.6)
            return part;
    }
    return MEMORY_HEAP;
}

// A shutdown frees the heap and leaves it resident, which is no fragmentation.
static const struct sample *sample_before_shutdown(const struct process *process)
{
    enum { FEWEST_TICKS = 3, SHARE_OF_LIFE = 8 };
    const struct sample *best = memory_last_sample(process);
    if (!best || process->state != PROCESS_EXITED)
        return best;
    uint32_t shutdown = MAX(FEWEST_TICKS, process->tick / SHARE_OF_LIFE);
    for (guint i = process->samples->len; i-- > 0;) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        if (sample->tick + shutdown >= process->tick && sample->rss > 0 &&
            heap_bytes(sample) > heap_bytes(best))
            best = sample;
    }
    return best;
}

char *memory_explain(const struct process *process)
{
    static const char *const causes[] = {
        [MEMORY_ALLOCATOR] =
            ("Most of that is freed memory that the allocator keeps: fragmentation, "
             "not a leak. malloc_trim, MALLOC_ARENA_MAX or another allocator may "
             "help."),
        [MEMORY_MAPPINGS] = "Most of that is in the program's own mappings: see --kind mmap.",
        [MEMORY_STACKS] = "Most of that is threads' stacks: see --kind thread.",
        [MEMORY_FILES] = "Most of that is mapped files, which the kernel can reclaim.",
        [MEMORY_TENURE] = "Most of that is tenure's own bookkeeping: --heap sampled needs less.",
    };
    const struct sample *to = sample_before_shutdown(process);
    // Most of a runtime's growth is its heap and compiled code, which none of these describes.
    if (!to || process->runtime->unseen || process->runtime->heap)
        return NULL;
    // Every part grows during start-up, so only the allocator's is traced back that far.
    int64_t settled = 0;
    while (&g_array_index(process->samples, struct sample, settled) < to &&
           g_array_index(process->samples, struct sample, settled).tick < to->tick / 4)
        settled++;
    const struct sample *from = measured_sample(process, settled, 1);
    enum memory_part part = main_growth(from, to);
    if (part == MEMORY_HEAP &&
        main_growth(measured_sample(process, 0, 1), to) == MEMORY_ALLOCATOR) {
        from = measured_sample(process, 0, 1);
        part = MEMORY_ALLOCATOR;
    }
    if (part == MEMORY_HEAP || (part == MEMORY_ALLOCATOR && !process_sees_heap(process)))
        return NULL;
    // Whatever went unseen is counted as the allocator's.
    bool certain =
        part != MEMORY_ALLOCATOR || (!process->incomplete && memory_part_measured(to, part));
    const char *cause = certain ? causes[part]
                                : "That is no leak of the heap: it is fragmentation, or memory "
                                  "that was mapped directly.";
    return g_strdup_printf(
        "Resident memory grew from %s to %s in %s, while the live heap went from %s to %s. %s",
        words_bytes((double)from->rss).text, words_bytes((double)to->rss).text,
        words_duration((double)(to->observed_at - from->observed_at) / 1e6).text,
        words_bytes((double)heap_bytes(from)).text, words_bytes((double)heap_bytes(to)).text,
        cause);
}
