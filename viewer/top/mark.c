#include "top/mark.h"

struct marked_process {
    struct process_key key; // Zeroed for the last, which stands for those that started later.
    GHashTable *weights;    // By site number.
};

static void marked_process_clear(void *item)
{
    g_hash_table_unref(((struct marked_process *)item)->weights);
}

struct mark *mark_new(const struct snapshot *snapshot)
{
    struct mark *mark = g_new(struct mark, 1);
    *mark = (struct mark){snapshot->process->observed_at,
                          g_array_new(false, false, sizeof(struct marked_process))};
    g_array_set_clear_func(mark->processes, marked_process_clear);
    const GPtrArray *processes = model_processes(snapshot->model);
    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        if (!process->sites)
            continue;
        struct marked_process marked = {process_key_of(process), g_hash_table_new(NULL, NULL)};
        for (guint j = 0; j < process->sites->len; j++) {
            const struct site *site = process->sites->pdata[j];
            g_hash_table_insert(marked.weights, GUINT_TO_POINTER(site->number),
                                GSIZE_TO_POINTER(site_weight(site, RANK_LIVE)));
        }
        g_array_append_val(mark->processes, marked);
    }
    g_array_append_vals(mark->processes,
                        &(struct marked_process){.weights = g_hash_table_new(NULL, NULL)}, 1);
    return mark;
}

void mark_free(struct mark *mark)
{
    g_array_unref(mark->processes);
    g_free(mark);
}

GHashTable *mark_baseline(const struct mark *mark, const struct process *process)
{
    for (guint i = 0; mark && i < mark->processes->len; i++) {
        const struct marked_process *marked =
            &g_array_index(mark->processes, struct marked_process, i);
        if (marked->key.path ? process_has_key(process, marked->key)
                             : process->started_at > mark->at)
            return marked->weights;
    }
    return NULL;
}

int64_t mark_growth(GHashTable *baseline, const struct site *site)
{
    return site_weight(site, RANK_LIVE) -
           (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(baseline, GUINT_TO_POINTER(site->number)));
}
