#include "recorder/process.h"

#include "ledger/attached.h"
#include "recorder/children.h"
#include "recorder/scan/scans.h"
#include "recorder/store/store.h"
#include "support/proc.h"

#include <unistd.h>

enum { MAX_WARNINGS = 100 };

struct process *process_new(struct recorder *recorder, pid_t pid, int64_t started_us)
{
    struct process *process = g_rc_box_new0(struct process);
    *process = (struct process){
        .recorder = recorder,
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
        .placements = g_array_new(false, false, sizeof(struct placement)),
        .modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_release),
        .frames = g_array_new(false, true, sizeof(uint32_t)),
        .clock_offset_us = g_get_real_time() - g_get_monotonic_time(),
        .started_us = started_us,
        .observed_us = started_us,
        .outcome = {PROCESS_RUNNING, -1, -1, -1},
        .usage = usage_unknown(),
        .warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .row_unsaved = true,
    };
    process->proc_task = process->proc_pid;
    // A hello may have had no room for every variable.
    settings_read_environment(process->settings, environ, NULL);
    return process;
}

static void take_module(void *context, const struct module_definition *definition)
{
    struct process *process = context;
    if (definition->id >= process->modules->len)
        g_ptr_array_set_size(process->modules, (int)definition->id + 1);
    if (process->modules->pdata[definition->id])
        return;
    holdings_fetch(process);
    struct module *module = module_acquire(process->recorder->store->modules, process, definition);
    process->modules->pdata[definition->id] = module;
    struct placement placed = {definition->start, definition->end, definition->bias, module};
    g_array_append_val(process->placements, placed);
    if (definition->is_program)
        process->program_module = module;
}

static void take_cell(void *context, const struct cell_change *change)
{
    sites_fold_cell(((struct process *)context)->sites, change);
}

static void take_row(void *context, uint32_t slot, const struct ledger_row *row)
{
    handles_fold_row(((struct process *)context)->handles, slot, row);
}

static void take_event(void *context, const struct ledger_event *event)
{
    struct process *process = context;
    if (event->type == RECORD_WARNING)
        process_warn(process, true, "%s", event->text);
    else if (event->type == RECORD_CLOSED)
        handles_drop_unseen(process->handles, event->first, event->last);
    else
        children_take_event(process, event);
}

static void fetch_ledger(void *process)
{
    holdings_fetch(process);
}

bool process_attach_ledger(struct process *process, int ledger)
{
    static const struct reader_visitor visitor = {take_module, take_cell, take_row, take_event,
                                                  fetch_ledger};
    process->reader = reader_open(ledger, &visitor, process);
    if (!process->reader)
        return false;
    process->sites = sites_new(process->reader, settings_old_after_ticks(process->settings));
    process->handles = handles_new(process->sites, process->settings->sql_literals);
    return true;
}

void process_retire(struct process *process)
{
    process->retired = true;
    process->program_module = NULL;
    holdings_release(process);
    g_clear_pointer(&process->handles, handles_free);
    g_clear_pointer(&process->sites, sites_free);
    g_clear_pointer(&process->reader, reader_close);
    g_clear_pointer(&process->modules, g_ptr_array_unref);
    g_clear_pointer(&process->frames, g_array_unref);
    g_clear_pointer(&process->strangers, g_hash_table_unref);
    g_clear_pointer(&process->command, g_free);
    g_clear_pointer(&process->exec, g_free);
    g_clear_pointer(&process->placements, g_array_unref);
    scans_forget(process);
    usage_clear(&process->usage);
    hotspot_clear(&process->hotspot);
    if (!process->discarded)
        g_clear_pointer(&process->parent, process_unref);
}

static void clear_process(void *pointer)
{
    struct process *process = pointer;
    process_retire(process);
    g_clear_pointer(&process->parent, process_unref);
    g_hash_table_unref(process->warnings);
    settings_free(process->settings);
    g_free(process->program);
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

void process_end(struct process *process, struct outcome outcome)
{
    process->outcome = outcome;
    process->row_unsaved = true;
    process->discarded = process->forked && process->tick == 0 && outcome.state == PROCESS_EXECED;
    if (process->reader)
        process_observe(process);
    children_note_end(process);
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
    if (g_hash_table_size(process->warnings) > MAX_WARNINGS)
        store_warning(process, true, "Further warnings were left out");
    else
        store_warning(process, incomplete, text);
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
