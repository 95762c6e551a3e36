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
    return MIN(sample->rss_mappings, own_memory(sample)); // The first may be an estimate.
}

// Of its life before any shutdown.
static uint64_t end_of(const struct process *process, uint32_t quarter)
{
    uint64_t end = process->tick - (process->state == PROCESS_EXITED ? process->tick / 8 : 0);
    return end * quarter / 4;
}

// The least in one quarter, or UNKNOWN.
static int64_t floor_in(const struct process *process, uint32_t quarter,
                        int64_t (*measure)(const struct sample *sample))
{
    int64_t least = UNKNOWN;
    for (guint i = 0; i < process->samples->len; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        if (sample->tick > end_of(process, quarter - 1) &&
            sample->tick <= end_of(process, quarter) && measure(sample) != UNKNOWN &&
            (least == UNKNOWN || measure(sample) < least))
            least = measure(sample);
    }
    return least;
}

static int64_t mapped_after(const struct process *process, uint32_t quarter)
{
    int64_t latest = UNKNOWN;
    for (guint i = 0; i < process->samples->len; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        if (sample->tick <= end_of(process, quarter) && mapped_memory(sample) != UNKNOWN)
            latest = mapped_memory(sample);
    }
    return latest;
}

// The most that was held by the sites which are reported anyway, or which the user has hidden.
static int64_t accounted_bytes(const struct process *process)
{
    int64_t bytes = 0;
    for (guint i = 0; i < process->private->sites->len; i++) {
        const struct site *site = process->private->sites->pdata[i];
        if (kind_traits[site->kind].sized &&
            (site->hidden || site->verdict >= VERDICT_SUSPECT || site->doubt > 0))
            bytes += site->peak_bytes;
    }
    return bytes;
}

// A library's own allocator reserves a large mapping once, and fills it with no call that is seen.
static char *describe_filling(const struct process *process)
{
    if (process->runtime->heap || process->tick <= process->old_after_ticks)
        return NULL;
    int64_t before = floor_in(process, 2, mapped_memory);
    int64_t after = floor_in(process, 4, mapped_memory);
    int64_t rise = after - before;
    if (before == UNKNOWN || rise < LEAST_FILLING_BYTES ||
        mapped_after(process, 4) - mapped_after(process, 3) < rise / 4 ||
        accounted_bytes(process) >= rise / 2 ||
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
