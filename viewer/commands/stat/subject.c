#include "commands/stat/subject.h"

#include "cli/output.h"

#include <string.h>

static bool is_running(const struct process *process)
{
    return process->state == PROCESS_RUNNING;
}

// Of its descendants that outlived it: the first that still runs, else the one that ended last.
static struct process *heir_of(const struct model *model, const struct process *ended)
{
    g_autoptr(GHashTable) family = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_hash_table_add(family, (void *)&ended->id);
    struct process *heir = NULL;
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        if (!g_hash_table_contains(family, &process->parent_id))
            continue;
        g_hash_table_add(family, &process->id);
        if (process->pid == ended->pid && process->state != PROCESS_EXECED)
            return process;
        if (heir && is_running(heir))
            continue;
        if (is_running(process) || process->observed_at > (heir ? heir : ended)->observed_at)
            heir = process;
    }
    // The workers that a crash leaves behind are not its successors.
    return ended->state == PROCESS_EXITED || ended->state == PROCESS_EXECED ? heir : NULL;
}

// A fresh model has the whole recording, with the processes that registered a moment ago.
static bool reopen(struct subject *subject, GError **error)
{
    const char *targets[] = {subject->process->path, NULL};
    struct model *model = model_open(targets, NULL, error);
    if (!model)
        return false;
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        if (process->id == subject->process->id) {
            subject_close(subject);
            *subject = (struct subject){model, process};
            return true;
        }
    }
    model_free(model);
    cli_fail(error, "%s was replaced while it was being read; start again", *targets);
    return false;
}

bool subject_follow(struct subject *subject, GError **error)
{
    if (is_running(subject->process))
        return true;
    if (!reopen(subject, error))
        return false;
    struct process *heir = NULL;
    while (!is_running(subject->process) && (heir = heir_of(subject->model, subject->process))) {
        g_autofree char *from = process_title(subject->process, false);
        g_autofree char *to = process_title(heir, false);
        cli_say("following %s, which carries on from %s", to, from);
        subject->process = heir;
    }
    return true;
}

bool subject_open(struct subject *subject, const char *target, GError **error)
{
    subject->model = model_open((const char *[]){target, NULL}, NULL, error);
    if (!subject->model)
        return false;
    subject->process = model_main_process(subject->model);
    bool is_pid = target && !target[strspn(target, "0123456789")];
    return !is_pid || subject_follow(subject, error);
}

void subject_close(struct subject *subject)
{
    g_clear_pointer(&subject->model, model_free);
}
