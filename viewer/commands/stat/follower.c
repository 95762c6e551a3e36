#include "commands/stat/follower.h"

#include "cli/output.h"

#include <string.h>

static bool is_running(const struct process *process)
{
    return process->state == PROCESS_RUNNING;
}

// The image that it became, or else the main one of the descendants that outlived it.
static struct process *heir_of(const struct model *model, const struct process *ended)
{
    // The workers that a crash leaves behind are not its successors.
    if (ended->state != PROCESS_EXITED && ended->state != PROCESS_EXECED)
        return NULL;
    g_autoptr(GHashTable) family = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_hash_table_add(family, (void *)&ended->id);
    g_autoptr(GPtrArray) survivors = g_ptr_array_new();
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        if (!g_hash_table_contains(family, &process->parent_id))
            continue;
        g_hash_table_add(family, &process->id);
        if (process->pid == ended->pid && process->state != PROCESS_EXECED)
            return process;
        if (is_running(process) || process->observed_at > ended->observed_at + ended->tick_us)
            g_ptr_array_add(survivors, process);
    }
    return processes_main(survivors);
}

// A fresh model has the whole recording, with the processes that registered a moment ago.
static bool reopen(struct follower *follower, GError **error)
{
    const char *targets[] = {follower->process->path, NULL};
    struct model *model = model_open(targets, &follower->whole, error);
    if (!model)
        return false;
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        if (process->id == follower->process->id) {
            follower_close(follower);
            follower->model = model;
            follower->process = process;
            return true;
        }
    }
    model_free(model);
    cli_fail(error, "%s was replaced while it was being read; start again", *targets);
    return false;
}

bool follower_follow(struct follower *follower, GError **error)
{
    if (is_running(follower->process))
        return true;
    if (!reopen(follower, error))
        return false;
    struct process *heir = NULL;
    while (!is_running(follower->process) && (heir = heir_of(follower->model, follower->process))) {
        g_autofree char *from = process_title(follower->process, false);
        g_autofree char *to = process_title(heir, false);
        cli_say("following %s, which carries on from %s", to, from);
        follower->process = heir;
    }
    return true;
}

static bool has_rivals(const struct follower *follower)
{
    const GPtrArray *processes = model_processes(follower->model);
    for (guint i = 0; i < processes->len; i++)
        if (((struct process *)processes->pdata[i])->pid != follower->process->pid)
            return true;
    return false;
}

bool follower_open(struct follower *follower, const char *target, GError **error)
{
    follower->whole = (struct selection){.suppressions = selection_given.suppressions,
                                         .apps = selection_given.apps};
    follower->model = model_open((const char *[]){target, NULL}, &selection_given, error);
    if (!follower->model)
        return false;
    follower->process = model_main_process(follower->model);
    bool is_pid = target && !target[strspn(target, "0123456789")];
    if (is_pid && !follower_follow(follower, error))
        return false;
    g_autofree char *title = process_title(follower->process, false);
    if (!is_pid && has_rivals(follower))
        cli_say("showing %s; FILE:PID or --process chooses another", title);
    const GArray *warnings = follower->process->warnings;
    for (guint i = 0; i < warnings->len; i++)
        if (g_array_index(warnings, struct warning, i).incomplete)
            cli_say("warning: %s", g_array_index(warnings, struct warning, i).text);
    if (g_str_equal(follower->process->heap_mode, "sampled"))
        cli_say("the heap of %s is sampled, so its figures are estimates", title);
    return true;
}

void follower_close(struct follower *follower)
{
    g_clear_pointer(&follower->model, model_free);
}
