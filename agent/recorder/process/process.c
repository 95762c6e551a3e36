#include "recorder/process/process.h"

#include "ledger/attached.h"
#include "support/proc.h"

#include <assert.h>
#include <unistd.h>

enum { MAX_WARNINGS = 100 };

struct process *process_new(struct run *run, pid_t pid, int64_t started_us)
{
    struct process *process = g_rc_box_new0(struct process);
    *process = (struct process){
        .run = run,
        .pid = pid,
        .proc_pid = proc_listed_pid(pid),
        .own_pid = pid,
        .start_time = -1,
        .settings = settings_new(),
        .pidfd = -1,
        .memory = -1,
        .executable = -1,
        .maps = -1,
        .pagemap = -1,
        .clock_offset_us = g_get_real_time() - g_get_monotonic_time(),
        .started_us = started_us,
        .observed_us = started_us,
        .outcome = {PROCESS_RUNNING, -1, -1, -1},
        .warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .row_unsaved = true,
    };
    process->proc_task = process->proc_pid;
    // A hello may have had no room for every variable.
    settings_read_environment(process->settings, environ, NULL);
    return process;
}

static void clear_process(void *pointer)
{
    struct process *process = pointer;
    assert(!process->reader);
    g_clear_pointer(&process->parent, process_unref);
    g_hash_table_unref(process->warnings);
    settings_free(process->settings);
    g_free(process->program);
    g_free(process->loaded);
    g_free(process->probes);
    g_free(process->scans);
    g_free(process->stored);
    g_free(process->offspring);
}

struct process *process_ref(struct process *process)
{
    return g_rc_box_acquire(process);
}

void process_unref(struct process *process)
{
    g_rc_box_release_full(process, clear_process);
}

struct process *process_recorded_as(struct process *process)
{
    while (process && process->discarded)
        process = process->parent;
    return process;
}

void process_remark(struct process *process, struct remark remark)
{
    remark.process = process_ref(process);
    g_queue_push_tail(&process->run->remarks, g_memdup2(&remark, sizeof remark));
}

void remark_free(void *pointer)
{
    g_autofree struct remark *remark = pointer;
    process_unref(remark->process);
    g_free(remark->warning);
}

void process_warn(struct process *process, bool incomplete, const char *format, ...)
{
    process = process_recorded_as(process);
    if (!process || g_hash_table_size(process->warnings) > MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *text = g_utf8_make_valid(raw, -1);
    if (!g_hash_table_add(process->warnings, text))
        return;
    bool is_last = g_hash_table_size(process->warnings) > MAX_WARNINGS;
    char *warning = g_strdup(is_last ? "Further warnings were left out" : text);
    process_remark(process, (struct remark){.warning = warning, incomplete || is_last});
}

static gboolean tells_of_attaching(void *warning, void *value G_GNUC_UNUSED,
                                   void *unused G_GNUC_UNUSED)
{
    return g_str_has_prefix((const char *)warning, ATTACHED_WARNING);
}

bool process_was_attached(const struct process *process)
{
    return g_hash_table_find(process->warnings, tells_of_attaching, NULL);
}
