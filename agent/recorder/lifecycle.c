#include "recorder/lifecycle.h"

#include "recorder/children.h"
#include "recorder/kept/kept.h"
#include "recorder/probes/ending.h"
#include "recorder/probes/probes.h"
#include "recorder/probes/stalls.h"
#include "recorder/process/watch.h"
#include "recorder/scan/scans.h"
#include "recorder/scan/walks.h"
#include "recorder/store/store.h"
#include "support/regex.h"

struct process *lifecycle_begin(struct run *run, pid_t pid, int64_t started_us)
{
    struct process *process = process_new(run, pid, started_us);
    process->loaded = modules_loaded_new();
    process->probes = probes_new();
    process->probes->kept = kept_new(process);
    process->scans = scans_new();
    process->stored = g_new0(struct stored_process, 1);
    process->offspring = g_new0(struct offspring, 1);
    return process;
}

void lifecycle_retire(struct process *process)
{
    process->retired = true;
    holdings_release(process);
    process->ledger = NULL;
    g_clear_pointer(&process->watch, watch_end);
    g_clear_pointer(&process->offspring->exec, g_free);
    store_forget(process);
    scans_forget(process);
    walks_forget(process);
    g_clear_pointer(&process->probes->kept, kept_free);
    probes_forget(process);
    modules_forget(process);
    g_clear_pointer(&process->handles, handles_free);
    g_clear_pointer(&process->sites, sites_free);
    g_clear_pointer(&process->reader, reader_close);
    g_clear_pointer(&process->command, g_free);
    if (!process->discarded)
        g_clear_pointer(&process->parent, process_unref);
}

static void take_module(void *process, const struct module_definition *definition)
{
    struct module *module = modules_load(process, definition);
    for (size_t i = 0; runtimes[i]; i++)
        if (runtimes[i]->interpreter && regex_matches(runtimes[i]->interpreter, module->path))
            module->is_interpreter = true;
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
    kept_take_event(process, event);
    if (event->type == RECORD_WARNING)
        process_warn(process, true, "%s", event->text);
    else if (event->type == RECORD_HELD || event->type == RECORD_WALKED)
        walks_take_event(process, event);
    else if (event->type == RECORD_CLOSED)
        handles_drop_unseen(process->handles, event->first, event->last);
    else if (event->type != RECORD_ORIGIN)
        children_take_event(process, event);
}

static void fetch_ledger(void *process)
{
    holdings_fetch(process);
}

bool lifecycle_attach_ledger(struct process *process, int ledger)
{
    static const struct reader_visitor visitor = {take_module, take_cell, take_row, take_event,
                                                  fetch_ledger};
    process->reader = reader_open(ledger, &visitor, process);
    if (!process->reader)
        return false;
    process->ledger = reader_descriptor(process->reader);
    process->sites = sites_new(process->reader, settings_old_after_ticks(process->settings));
    process->handles = handles_new(process->sites, process->settings->sql_literals);
    return true;
}

static void read_ledger(struct process *process)
{
    sites_observe(process->sites, process->tick, !process_is_running(process));
    process->probes->status = reader_status(process->reader);
    children_note_started(process, process->probes->status.children_started);
}

static void settle_handles(struct process *process)
{
    handles_settle(process->handles);
}

static void settle_sites(struct process *process)
{
    sites_settle(process->sites, !process_is_running(process));
}

// Nothing here touches the recording, so the ledger keeps draining while that cannot be written:
// store/store.c has the matching list of writers.
static const struct step {
    void (*run)(struct process *process);
    bool needs_process; // So it is left out of the final observation.
} steps[] = {
    {read_ledger},
    {threads_choose_task, .needs_process = true},
    {descriptors_reconcile, .needs_process = true},
    {settle_handles},
    {dry_pools_observe},
    {sockets_inspect, .needs_process = true},
    {stalls_observe, .needs_process = true},
    {threads_inspect, .needs_process = true},
    {usage_measure, .needs_process = true},
    {runtimes_observe},
    {languages_observe},
    {kept_observe},
    {settle_handles},
    {residency_measure, .needs_process = true},
    {settle_sites},
    {blind_spots_report},
    {scans_review},
};

void lifecycle_observe(struct process *process)
{
    process->being_observed = true;
    process->tick += !process->tick_is_open || process_is_running(process);
    process->tick_is_open = false;
    process->observed_us = MAX(g_get_monotonic_time(), process->observed_us + 1);
    process->observation_unsaved = true;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        // A step that looks at other processes may have put this one's descriptors on the shelf.
        holdings_fetch(process);
        if (!steps[i].needs_process || process_is_running(process))
            steps[i].run(process);
    }
    process->being_observed = false;
}

void lifecycle_observe_parting(struct process *process)
{
    lifecycle_observe(process);
    process->tick_is_open = true;
    process->observation_unsaved = false;
}

void lifecycle_end(struct process *process, struct outcome outcome)
{
    process->outcome = outcome;
    process->row_unsaved = true;
    process->discarded |= process->forked && process->tick == 0 && outcome.state == PROCESS_EXECED;
    if (process->reader)
        lifecycle_observe(process);
    children_note_end(process);
}

void lifecycle_detach(struct process *process)
{
    // Once the agent has stopped counting, the ledger no longer agrees with the process.
    if (!watch_has_left(process->watch)) {
        if (lifecycle_check_end(process))
            return;
        lifecycle_observe(process);
    }
    watch_order_leave(process->watch);
    process->outcome = (struct outcome){PROCESS_DETACHED, -1, -1, 0};
    process->row_unsaved = process->observation_unsaved = true;
    settle_sites(process);
    scans_review(process);
    children_note_end(process);
}

bool lifecycle_check_end(struct process *process)
{
    if (!process_is_running(process))
        return true;
    struct outcome outcome = ending_find(process);
    if (outcome.state != PROCESS_RUNNING)
        lifecycle_end(process, outcome);
    return outcome.state != PROCESS_RUNNING;
}
