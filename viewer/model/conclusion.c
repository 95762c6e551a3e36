// Judges every process, and says how far a clean result can be believed.
#include "model/private.h"

#include "support/programs.h"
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

enum doubt { DOUBT_INCOMPLETE, DOUBT_HEAP_UNWATCHED, DOUBT_TOO_YOUNG, DOUBT_COUNT };

static bool is_too_young(const struct process *process)
{
    const int64_t *sites = process->sites_by_verdict;
    return (process->scans->len == 0 || process->private->hoards) &&
           (process->tick == 0 || sites[VERDICT_UNDECIDED] > sites[VERDICT_BOUNDED]);
}

static char *program_key(const struct process *process)
{
    return g_strconcat(process->path, "\n", process->program, NULL);
}

// Such as dirname in a start script, or uname run by a library.
static bool is_helper(const struct process *process)
{
    return program_is_system_command(process->program) &&
           process->observed_at - process->started_at < G_USEC_PER_SEC;
}

// A daemon's first process, or a worker that came and went, casts no doubt if another process of
// its program was `judged`. Nor does a helper, if its recording's main program was.
static bool casts(const struct process *process, enum doubt doubt, GHashTable *judged)
{
    uint32_t kinds = process->private->source->model->selection->kinds;
    if (doubt == DOUBT_INCOMPLETE)
        return process->incomplete;
    if (doubt == DOUBT_HEAP_UNWATCHED)
        return (!kinds || kinds & 1U << KIND_HEAP) && !process_sees_heap(process);
    if (!is_too_young(process) || process->state == PROCESS_EXECED)
        return false;
    g_autofree char *key = program_key(process);
    return process->state != PROCESS_EXITED ||
           !(g_hash_table_contains(judged, key) ||
             (is_helper(process) && g_hash_table_contains(judged, process->path)));
}

static const char *first_gap(const struct process *process)
{
    for (guint i = 0; i < process->warnings->len; i++) {
        const struct warning *warning = &g_array_index(process->warnings, struct warning, i);
        if (warning->incomplete)
            return warning->text;
    }
    return "";
}

static void list_doubts(const struct model *model, GPtrArray *doubts)
{
    static const char *const wordings[DOUBT_COUNT][2] = {
        {"Part of ", " was not seen. "},
        {"The heap of ", " was not watched."},
        {"Too little of ", " was seen to tell a leak from start-up data: watch for longer, use a "
                           "shorter --tick, or scan."},
    };
    g_autoptr(GHashTable) judged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < model->processes->len; i++) {
        const struct process *process = model->processes->pdata[i];
        if ((process->tick <= process->old_after_ticks && process->scans->len == 0) ||
            is_too_young(process))
            continue;
        g_hash_table_add(judged, program_key(process));
        if (process->tick > process->old_after_ticks && !program_is_launcher(process->program))
            g_hash_table_add(judged, g_strdup(process->path));
    }
    for (enum doubt doubt = 0; doubt < DOUBT_COUNT; doubt++) {
        const struct process *first = NULL;
        int64_t count = 0;
        for (guint i = 0; i < model->processes->len; i++)
            if (casts(model->processes->pdata[i], doubt, judged) && count++ == 0)
                first = model->processes->pdata[i];
        if (!first)
            continue;
        g_autofree char *title = process_title(first, model->sources->len > 1);
        struct words others = words_counted(count - 1, "other", "others");
        g_ptr_array_add(doubts,
                        g_strconcat(wordings[doubt][0], title, count > 1 ? " and " : "",
                                    count > 1 ? others.text : "", wordings[doubt][1],
                                    doubt == DOUBT_INCOMPLETE ? first_gap(first) : "", NULL));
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
        conclusion->rising += process->rising_sites;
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
