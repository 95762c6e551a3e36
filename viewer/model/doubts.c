// "No leaks found" is a claim. These are the reasons why it cannot be made.
#include "model/private.h"

#include "model/runtime.h"
#include "support/programs.h"
#include "text/words.h"

enum doubt {
    DOUBT_INCOMPLETE,
    DOUBT_HEAP_UNWATCHED,
    DOUBT_SWELLING,
    DOUBT_TOO_YOUNG,
    DOUBT_RISING,
    DOUBT_EXHAUSTED,
    DOUBT_COUNT
};

static bool is_too_young(const struct process *process)
{
    const int64_t *sites = process->sites_by_verdict;
    bool hoards = process->private->hoards;
    int64_t unjudged = sites[VERDICT_UNDECIDED] + (hoards ? sites[VERDICT_SUSPECT] : 0);
    return (process->scans->len == 0 || hoards) &&
           (process->tick == 0 || unjudged > sites[VERDICT_BOUNDED]);
}

static char *program_key(const struct process *process)
{
    return g_strconcat(process->path, "\n", process->program, NULL);
}

static char *workers_key(const struct process *process)
{
    return g_strconcat(process->path, "\n", process->program, "\nworkers", NULL);
}

// Such as dirname in a start script, or uname run by a library.
static bool is_helper(const struct process *process)
{
    return program_is_system_command(process->program) &&
           process->observed_at - process->started_at < G_USEC_PER_SEC;
}

static bool is_selected(const struct model *model, enum kind kind)
{
    return !model->selection->kinds || model->selection->kinds & 1U << kind;
}

// Where the heap is seen, the rise is in mappings.
static bool swelling_matters(const struct process *process)
{
    bool in_heap = process->runtime->unseen || !process_sees_heap(process);
    return is_selected(process->private->source->model, in_heap ? KIND_HEAP : KIND_MMAP);
}

// A helper counts only where there is nothing else.
const char *doubts_unseen_heap(const struct model *model)
{
    const char *helpers = NULL;
    bool has_main = false;
    for (guint i = 0; is_selected(model, KIND_HEAP) && i < model->processes->len; i++) {
        const struct process *process = model->processes->pdata[i];
        if (process->runtime->unseen && !is_helper(process))
            return process->runtime->unseen;
        helpers = helpers ?: process->runtime->unseen;
        has_main |= !is_helper(process) && !program_is_launcher(process->program);
    }
    return has_main ? NULL : helpers;
}

// A daemon's first process, or a worker that came and went, casts no doubt if another process of
// its program was `judged`. Nor does a helper, if its recording's main program was, nor the
// newest worker, if an earlier one was.
static bool casts(const struct process *process, enum doubt doubt, GHashTable *judged)
{
    bool heap_matters = is_selected(process->private->source->model, KIND_HEAP);
    if (doubt == DOUBT_INCOMPLETE)
        return process->incomplete;
    if (doubt == DOUBT_HEAP_UNWATCHED)
        return heap_matters && !process_sees_heap(process);
    if (doubt == DOUBT_SWELLING)
        return process->private->swelling && !is_helper(process) && swelling_matters(process);
    if (doubt == DOUBT_RISING)
        return process->private->rising && !is_helper(process);
    if (doubt == DOUBT_EXHAUSTED)
        return process->private->exhausted && !process->private->has_findings;
    if (!is_too_young(process) || process->private->rising || process->state == PROCESS_EXECED)
        return false;
    g_autofree char *workers = workers_key(process);
    if (process->private->is_worker && !process_ended_badly(process) &&
        g_hash_table_contains(judged, workers))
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

static char *particulars(const struct process *process, enum doubt doubt)
{
    if (doubt == DOUBT_INCOMPLETE)
        return g_strdup(first_gap(process));
    if (doubt == DOUBT_SWELLING)
        return g_strdup(process->private->swelling);
    if (doubt == DOUBT_RISING)
        return g_strconcat(process->private->rising, ". A longer run will tell.", NULL);
    return g_strconcat(doubt == DOUBT_EXHAUSTED ? process->private->exhausted : "",
                       doubt == DOUBT_EXHAUSTED ? ", and no site accounts for it." : "", NULL);
}

GPtrArray *doubts_list(const struct model *model)
{
    GPtrArray *doubts = g_ptr_array_new_with_free_func(g_free);
    static const char *const wordings[DOUBT_COUNT][2] = {
        {"Part of ", " was not seen. "},
        {"The heap of ", " was not watched."},
        {"The resident memory of ", " was still rising, "},
        {"Too little of ", " was seen to tell a leak from start-up data: watch for longer, use a "
                           "shorter --tick, or scan."},
        {"A real part of what ", " held was still rising, most of it at "},
        {"", " ran out of "},
    };
    g_autoptr(GHashTable) judged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < model->processes->len; i++) {
        const struct process *process = model->processes->pdata[i];
        if ((process->tick <= process->old_after_ticks && process->scans->len == 0) ||
            is_too_young(process))
            continue;
        g_hash_table_add(judged, program_key(process));
        if (process->private->is_worker)
            g_hash_table_add(judged, workers_key(process));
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
        g_autofree char *more = particulars(first, doubt);
        g_ptr_array_add(doubts,
                        g_strconcat(wordings[doubt][0], title, count > 1 ? " and " : "",
                                    count > 1 ? others.text : "", wordings[doubt][1], more, NULL));
    }
    return doubts;
}
