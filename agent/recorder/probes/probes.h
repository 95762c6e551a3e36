// Steps of an observation that learn about a process from outside its ledger.
#pragma once

#include "recorder/process.h"

// Checks the descriptors against /proc/PID/fd: adds those that no hook saw opened, drops those that
// no hook saw closed, and gives files their full paths.
void descriptors_reconcile(struct process *process);

// The state of every socket on the machine, shared by all the processes.
struct socket_census *socket_census_new(void);
void sockets_inspect(struct process *process);

// /proc shows no descriptors or memory for a main thread that has ended, so this finds another.
void threads_choose_task(struct process *process);

void threads_inspect(struct process *process);

// Warns of whatever the agent could not see or had no room for.
void blind_spots_report(struct process *process);

// False if the symboliser has yet to say, so that it must be called again.
bool blind_spots_report_linked_in(struct process *process);

// Whether its exit had begun by the latest observation.
static inline bool probes_at_exit(const struct process *process)
{
    return process->status.ending == ENDING_EXIT;
}

// The time by which a survey must be due. The next tick never comes for a process at its exit.
static inline int64_t probes_moment(const struct process *process)
{
    return process->observed_us + (probes_at_exit(process) ? process->settings->tick_us : 0);
}
