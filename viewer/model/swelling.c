// Of a heap that is not seen, all that can be said is whether the memory around it keeps rising.
// That may be garbage or a pool that is filling, so it is a doubt and never a finding.
#include "model/private.h"

#include "judge/parameters.h"
#include "model/runtime.h"
#include "text/words.h"

enum { LEAST_RISE_BYTES = 2 << 20, LEAST_RISE_SHARE = 12, LEAST_FILLING_BYTES = 8 << 20 };

static int64_t own_memory(const struct sample *sample)
{
    return sample->rss > 0 ? sample->rss - MAX(sample->rss_files, 0) : UNKNOWN;
}

static int64_t mapped_memory(const struct sample *sample)
{
    return sample->rss_mappings;
}

// The least in one quarter of its life before any shutdown, or UNKNOWN.
static int64_t floor_in(const struct process *process, uint32_t quarter,
                        int64_t (*measure)(const struct sample *sample))
{
    uint64_t end = process->tick - (process->state == PROCESS_EXITED ? process->tick / 8 : 0);
    int64_t least = UNKNOWN;
    for (guint i = 0; i < process->samples->len; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        if (sample->tick > end * (quarter - 1) / 4 && sample->tick <= end * quarter / 4 &&
            measure(sample) != UNKNOWN && (least == UNKNOWN || measure(sample) < least))
            least = measure(sample);
    }
    return least;
}

// A library's own allocator reserves a large mapping once, and fills it with no call that is seen.
static char *describe_filling(const struct process *process)
{
    int64_t before = floor_in(process, 2, mapped_memory);
    int64_t between = floor_in(process, 3, mapped_memory);
    int64_t after = floor_in(process, 4, mapped_memory);
    int64_t rise = after - before;
    if (process->runtime->heap || process->tick <= process->old_after_ticks || before == UNKNOWN ||
        between == UNKNOWN || rise < LEAST_FILLING_BYTES || after - between < rise / 4 ||
        (double)rise < WEIGHTY_SHARE * (double)floor_in(process, 4, own_memory))
        return NULL;
    return g_strdup_printf("from %s to %s inside its mappings, where tenure sees no blocks. If a "
                           "library's allocator or a pool has them, --follow can count those.",
                           words_bytes((double)before).text, words_bytes((double)after).text);
}

// From the second quarter of its life, which is past its start-up, to the last.
char *swelling_describe(const struct process *process)
{
    if (!process->runtime->unseen && !g_str_equal(process->heap_mode, "unseen"))
        return describe_filling(process);
    int64_t before = floor_in(process, 2, own_memory);
    int64_t after = floor_in(process, 4, own_memory);
    if (before == UNKNOWN || after == UNKNOWN ||
        after - before < MAX(LEAST_RISE_BYTES, before / LEAST_RISE_SHARE))
        return NULL;
    return g_strdup_printf("from %s to %s besides its files, and tenure does not see into %s.",
                           words_bytes((double)before).text, words_bytes((double)after).text,
                           process->runtime->unseen ?: "its heap");
}
