// Of a heap that is not seen, all that can be said is whether the memory around it keeps rising.
// That may be garbage which awaits a collection, so it is a doubt and never a finding.
#include "model/private.h"

#include "model/runtime.h"
#include "text/words.h"

enum { LEAST_RISE_BYTES = 2 << 20, LEAST_RISE_SHARE = 12 };

// The least that the process had in memory of its own between two ticks, or INT64_MAX.
static int64_t floor_between(const struct process *process, uint32_t after, uint32_t until)
{
    int64_t least = INT64_MAX;
    for (guint i = 0; i < process->samples->len; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        if (sample->tick > after && sample->tick <= until && sample->rss > 0)
            least = MIN(least, sample->rss - MAX(sample->rss_files, 0));
    }
    return least;
}

// From the second quarter of its life, which is past its start-up, to the last before any shutdown.
char *swelling_describe(const struct process *process)
{
    if (!process->runtime->unseen && !g_str_equal(process->heap_mode, "unseen"))
        return NULL;
    uint32_t end = process->tick - (process->state == PROCESS_EXITED ? process->tick / 8 : 0);
    uint32_t quarter = end / 4;
    int64_t before = floor_between(process, quarter, 2 * quarter);
    int64_t after = floor_between(process, 3 * quarter, end);
    if (before == INT64_MAX || after == INT64_MAX ||
        after - before < MAX(LEAST_RISE_BYTES, before / LEAST_RISE_SHARE))
        return NULL;
    return g_strdup_printf("from %s to %s besides its files, and tenure does not see into %s.",
                           words_bytes((double)before).text, words_bytes((double)after).text,
                           process->runtime->unseen ?: "its heap");
}
