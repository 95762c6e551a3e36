// Judges every process, and says how far a clean result can be believed.
#include "model/private.h"

#include "text/progress.h"
#include "text/words.h"

enum { MAX_LOADED_SITES = 250000, MAX_LOADED_PROCESSES = 64 };

void model_drop_conclusion(struct model *model)
{
    if (model->conclusion) {
        g_ptr_array_unref(model->conclusion->findings);
        g_ptr_array_unref(model->conclusion->doubts);
        g_clear_pointer(&model->conclusion, g_free);
    }
    g_ptr_array_set_size(model->retired, 0);
}

static bool is_incomplete(const struct process *process)
{
    return process->incomplete;
}

static bool has_unwatched_heap(const struct process *process)
{
    uint32_t kinds = process->private->source->model->selection->kinds;
    return (!kinds || kinds & 1U << KIND_HEAP) && !process_sees_heap(process);
}

static bool is_too_young(const struct process *process)
{
    const int64_t *sites = process->sites_by_verdict;
    return process->scans->len == 0 && process->state != PROCESS_EXECED &&
           (process->tick == 0 || sites[VERDICT_UNDECIDED] > sites[VERDICT_BOUNDED]);
}

static void list_doubts(const struct model *model, GPtrArray *doubts)
{
    static const struct {
        bool (*applies)(const struct process *process);
        const char *format;
    } reasons[] = {
        {is_incomplete, "Part of %s was not seen: the warnings say what."},
        {has_unwatched_heap, "The heap of %s was not watched."},
        {is_too_young, "Too little of %s was seen to tell a leak from start-up data: watch for "
                       "longer, use a shorter --tick, or scan."},
    };
    for (size_t reason = 0; reason < G_N_ELEMENTS(reasons); reason++) {
        const struct process *first = NULL;
        int64_t count = 0;
        for (guint i = 0; i < model->processes->len; i++)
            if (reasons[reason].applies(model->processes->pdata[i]) && count++ == 0)
                first = model->processes->pdata[i];
        if (!first)
            continue;
        g_autofree char *title = process_title(first, model->sources->len > 1);
        g_autofree char *who =
            count == 1 ? g_strdup(title)
                       : g_strdup_printf("%s and %s", title,
                                         words_counted(count - 1, "other", "others").text);
        g_ptr_array_add(doubts, g_strdup_printf(reasons[reason].format, who));
    }
}

static bool judge_processes(const struct model *model, GError **error)
{
    struct progress progress = progress_start("Judging processes");
    size_t loaded_sites = 0;
    bool judged = true;
    for (guint i = 0; judged && i < model->processes->len; i++) {
        struct process *process = model->processes->pdata[i];
        progress_update(&progress, i, model->processes->len);
        if (process->private->parts)
            continue;
        judged = process_load_sites(process, error);
        if (judged && i > 0 &&
            (i >= MAX_LOADED_PROCESSES || loaded_sites + process->sites->len > MAX_LOADED_SITES))
            process_shed(process);
        loaded_sites += process->sites ? process->sites->len : 0;
    }
    progress_finish(&progress);
    return judged;
}

const struct conclusion *model_conclude(struct model *model, GError **error)
{
    if (model->conclusion)
        return model->conclusion;
    if (!judge_processes(model, error))
        return NULL;
    struct conclusion *conclusion = model->conclusion = g_new0(struct conclusion, 1);
    conclusion->findings = findings_merge(model->processes);
    for (guint i = 0; i < conclusion->findings->len; i++) {
        const struct finding *finding = conclusion->findings->pdata[i];
        conclusion->leaks += finding->verdict == VERDICT_LEAK;
        conclusion->suspects += finding->verdict == VERDICT_SUSPECT;
    }
    for (guint i = 0; i < model->processes->len; i++) {
        const struct process *process = model->processes->pdata[i];
        for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            conclusion->sites[verdict] += process->sites_by_verdict[verdict];
        for (guint j = 0; j < process->suppressed->len; j++)
            conclusion->suppressed_sites +=
                g_array_index(process->suppressed, struct suppressed, j).sites;
    }
    conclusion->doubts = g_ptr_array_new_with_free_func(g_free);
    list_doubts(model, conclusion->doubts);
    return conclusion;
}
