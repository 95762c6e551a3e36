#include "recorder/scan/unscanned.h"

#include "recorder/scan/scans.h"

enum { BRIEF_RUNS_SCANNED = 16, MAX_PROGRAMS_COUNTED = 4096 };

// In so short a run, nothing but a scan could show a leak.
static bool is_young(const struct process *process)
{
    return process->tick <= settings_old_after_ticks(process->settings);
}

bool unscanned_matters(const struct process *process)
{
    enum exit_scan wanted = process->settings->scan_at_exit;
    return wanted == EXIT_SCAN_ALWAYS ||
           (wanted == EXIT_SCAN_IF_SMALL && process->heap_mode == HEAP_EXACT &&
            !process->heap_unseen && !runtimes_spare_exit_scan(process));
}

void unscanned_warn(struct process *process, const char *reason)
{
    process->scans->exit_explained = true;
    process_warn(process, is_young(process), "It was not scanned for lost blocks at its exit: %s",
                 reason);
}

static bool is_system_tool(const char *path)
{
    static const char *const folders[] = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(path, folders[i]))
            return true;
    return false;
}

// A shell loop runs the same few tools thousands of times. What the user built is always scanned.
bool unscanned_count_run(const struct process *process)
{
    static GHashTable *runs;
    if (!is_system_tool(process->program))
        return false;
    if (!runs)
        runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_hash_table_size(runs) == MAX_PROGRAMS_COUNTED)
        g_hash_table_remove_all(runs);
    guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(runs, process->program));
    if (earlier < BRIEF_RUNS_SCANNED)
        g_hash_table_insert(runs, g_strdup(process->program), GUINT_TO_POINTER(earlier + 1));
    return earlier == BRIEF_RUNS_SCANNED;
}

void unscanned_explain(struct process *process)
{
    if (process->outcome.state != PROCESS_EXITED || !unscanned_matters(process) ||
        process->scans->exit_explained || process->sites->totals[KIND_HEAP].live <= 0 ||
        (process->scans->last && process->scans->last->mode == SCAN_EXIT))
        return;
    if (process->scans->exit_excused && !process->scans->job)
        process_warn(process, false,
                     "It was not scanned for lost blocks at its exit, as a brief run of a system "
                     "tool that had run %d times before; --scan-at-exit scans every run",
                     BRIEF_RUNS_SCANNED);
    else
        unscanned_warn(process, "it did not wait for the scan; --scan-at-exit makes a "
                                "process wait for longer");
}

void unscanned_warn_of_doubt(struct process *process)
{
    process_warn(process, is_young(process),
                 "At its exit some blocks had no pointer in memory. They are lost unless "
                 "another thread had one in a register; join those threads first");
}
