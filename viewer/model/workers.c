// A server that replaces its workers never lets one live long enough to show a leak. So those that
// all grew in the same way are judged again, in that knowledge.
#include "model/private.h"

static const struct process *parent_of(const struct process *process)
{
    return g_hash_table_lookup(process->private->source->processes, &process->parent_id);
}

bool process_is_worker(const struct process *process)
{
    const struct process *parent = parent_of(process);
    return parent && parent->pid != process->pid && g_str_equal(parent->program, process->program);
}

// One that ends with its parent was shut down.
static bool was_replaced(const struct process *process)
{
    return process->final && process->tick_us * process->old_after_ticks / 4 <
                                 parent_of(process)->observed_at - process->observed_at;
}

bool workers_recall(struct model *model)
{
    enum { FEWEST_REPLACED = 2, FEWEST_WORKERS = 3 };
    g_autoptr(GHashTable) all = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < model->processes->len; i++) {
        const struct process *process = model->processes->pdata[i];
        for (guint j = 0; j < process->private->cut_short->len; j++) {
            void *id = process->private->cut_short->pdata[j];
            gsize ended =
                GPOINTER_TO_SIZE(g_hash_table_lookup(replaced, id)) + was_replaced(process);
            gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(all, id)) + 1;
            g_hash_table_insert(replaced, id, GSIZE_TO_POINTER(ended));
            g_hash_table_insert(all, id, GSIZE_TO_POINTER(count));
            if (ended >= FEWEST_REPLACED && count >= FEWEST_WORKERS)
                g_hash_table_add(model->in_every_worker, id);
        }
    }
    bool any = false;
    for (guint i = 0; i < model->processes->len; i++) {
        struct process *process = model->processes->pdata[i];
        bool affected = false;
        for (guint j = 0; j < process->private->cut_short->len; j++)
            affected |= g_hash_table_contains(model->in_every_worker,
                                              process->private->cut_short->pdata[j]);
        if (affected)
            process_unload(process);
        any |= affected;
    }
    return any;
}
