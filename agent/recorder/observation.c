// What is done at each observation of a process. Nothing here touches the recording, so the ledger
// keeps draining while that cannot be written: store/store.c has the matching list of writers.
#include "recorder/children.h"
#include "recorder/probes/probes.h"
#include "recorder/process.h"
#include "recorder/scan/scans.h"

static void read_ledger(struct process *process)
{
    uint64_t ages_lost = process->status.losses[LOSS_AGES];
    bool final = !process_is_running(process);
    process->sites->tick = process->tick;
    reader_observe(process->reader, process->tick, final);
    uint64_t ages_lost_now = reader_status(process->reader).losses[LOSS_AGES];
    if (ages_lost_now != ages_lost || (final && ages_lost_now))
        sites_fold_ageless(process->sites);
    process->status.losses[LOSS_AGES] = ages_lost_now;
}

static void read_status(struct process *process)
{
    struct ledger_status status = reader_status(process->reader);
    status.losses[LOSS_AGES] = process->status.losses[LOSS_AGES];
    children_note_started(process, status.children_started - process->status.children_started);
    process->status = status;
}

static void settle_handles(struct process *process)
{
    handles_settle(process->handles);
}

static void settle_sites(struct process *process)
{
    sites_settle(process->sites, !process_is_running(process));
}

static const struct step {
    void (*run)(struct process *process);
    bool needs_process; // So it is left out of the final observation.
} steps[] = {
    {read_ledger},
    {read_status},
    {threads_choose_task, .needs_process = true},
    {descriptors_reconcile, .needs_process = true},
    {settle_handles},
    {sockets_inspect, .needs_process = true},
    {threads_inspect, .needs_process = true},
    {usage_measure, .needs_process = true},
    {hotspot_read},
    {residency_measure, .needs_process = true},
    {settle_sites},
    {blind_spots_report},
    {scans_review},
};

void process_observe(struct process *process)
{
    process->being_observed = true;
    process->tick += !process->tick_is_open || process_is_running(process);
    process->tick_is_open = false;
    process->observed_us = MAX(g_get_monotonic_time(), process->observed_us + 1);
    process->observation_unsaved = true;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        holdings_fetch(process); // A step may have looked at many others.
        if (!steps[i].needs_process || process_is_running(process))
            steps[i].run(process);
    }
    process->being_observed = false;
}

void process_observe_parting(struct process *process)
{
    process_observe(process);
    process->tick_is_open = true;
    process->observation_unsaved = false;
}
