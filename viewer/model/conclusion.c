// Judges every process, and gathers what they have in common.
#include "model/private.h"

#include "text/progress.h"
#include "text/words.h"

enum { MAX_LOADED_SITES = 250000, MAX_LOADED_PROCESSES = 64 };

void model_drop_conclusion(struct model *model)
{
    if (model->conclusion) {
        g_ptr_array_unref(model->conclusion->findings);
        g_ptr_array_unref(model->conclusion->growing);
        g_ptr_array_unref(model->conclusion->notes);
        g_ptr_array_unref(model->conclusion->doubts);
        g_clear_pointer(&model->conclusion, g_free);
    }
    g_ptr_array_set_size(model->retired, 0);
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

static void list_notes(const struct model *model, GPtrArray *notes)
{
    enum { MOST_NAMED = 5 };
    struct amount lost = {0};
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, true);
    for (guint i = 0; i < model->processes->len; i++) {
        const struct process *process = model->processes->pdata[i];
        lost.live += process->private->lost_once.live;
        lost.bytes += process->private->lost_once.bytes;
        if (process->private->lost_once.live > 0 && names->len <= MOST_NAMED &&
            !g_ptr_array_find_with_equal_func(names, process->name, g_str_equal, NULL))
            g_ptr_array_add(names, names->len < MOST_NAMED ? process->name : "others");
    }
    g_autofree char *list = names->len ? g_strjoinv(", ", (char **)names->pdata) : NULL;
    if (list)
        g_ptr_array_add(notes,
                        g_strdup_printf("%s lost %s, with no sign of losing more.", list,
                                        words_holding(KIND_HEAP, lost.live, lost.bytes).text));
}

const struct conclusion *model_conclude(struct model *model, GError **error)
{
    if (model->conclusion)
        return model->conclusion;
    if (!judge_processes(model, error) || (workers_recall(model) && !judge_processes(model, error)))
        return NULL;
    struct conclusion *conclusion = model->conclusion = g_new0(struct conclusion, 1);
    conclusion->findings = findings_merge(model->processes);
    conclusion->growing = g_ptr_array_new_with_free_func(finding_free);
    for (guint i = conclusion->findings->len; i-- > 0;) {
        const struct finding *finding = conclusion->findings->pdata[i];
        conclusion->leaks += finding->verdict == VERDICT_LEAK;
        conclusion->suspects += finding->verdict == VERDICT_SUSPECT;
    }
    guint grave = conclusion->leaks + conclusion->suspects;
    for (guint i = grave; i < conclusion->findings->len; i++)
        g_ptr_array_add(conclusion->growing, g_steal_pointer(&conclusion->findings->pdata[i]));
    conclusion->findings->len = grave;
    for (guint i = 0; i < model->processes->len; i++) {
        const struct process *process = model->processes->pdata[i];
        conclusion->rising += process->rising_sites;
        conclusion->distressed += process->distress != NULL;
        for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            conclusion->sites[verdict] += process->sites_by_verdict[verdict];
        for (guint j = 0; j < process->suppressed->len; j++)
            conclusion->suppressed_sites +=
                g_array_index(process->suppressed, struct suppressed, j).sites;
    }
    conclusion->doubts = doubts_list(model);
    conclusion->unseen = doubts_unseen_heap(model);
    conclusion->notes = g_ptr_array_new_with_free_func(g_free);
    list_notes(model, conclusion->notes);
    return conclusion;
}
