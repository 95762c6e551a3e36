#include "commands/stat/subject.h"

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
static bool reopen(struct subject *subject, GError **error)
{
    const char *targets[] = {subject->process->path, NULL};
    struct model *model = model_open(targets, &subject->whole, error);
    if (!model)
        return false;
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        if (process->id == subject->process->id) {
            subject_close(subject);
            subject->model = model;
            subject->process = process;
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

static bool has_rivals(const struct subject *subject)
{
    const GPtrArray *processes = model_processes(subject->model);
    for (guint i = 0; i < processes->len; i++)
        if (((struct process *)processes->pdata[i])->pid != subject->process->pid)
            return true;
    return false;
}

bool subject_open(struct subject *subject, const char *target, GError **error)
{
    subject->whole = (struct selection){.suppressions = selection_given.suppressions};
    subject->model = model_open((const char *[]){target, NULL}, &selection_given, error);
    if (!subject->model)
        return false;
    subject->process = model_main_process(subject->model);
    bool is_pid = target && !target[strspn(target, "0123456789")];
    if (is_pid && !subject_follow(subject, error))
        return false;
    g_autofree char *title = process_title(subject->process, false);
    if (!is_pid && has_rivals(subject))
        cli_say("showing %s; FILE:PID or --process chooses another", title);
    const GArray *warnings = subject->process->warnings;
    for (guint i = 0; i < warnings->len; i++)
        if (g_array_index(warnings, struct warning, i).incomplete)
            cli_say("warning: %s", g_array_index(warnings, struct warning, i).text);
    if (g_str_equal(subject->process->heap_mode, "sampled"))
        cli_say("the heap of %s is sampled, so its figures are estimates", title);
    return true;
}

void subject_close(struct subject *subject)
{
    g_clear_pointer(&subject->model, model_free);
}
