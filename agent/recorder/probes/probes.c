#include "recorder/probes/probes.h"

#include <stdlib.h>

struct probe_state *probes_new(void)
{
    return g_memdup2(&(struct probe_state){.usage = usage_unknown()}, sizeof(struct probe_state));
}

void probes_forget(struct process *process)
{
    struct probe_state *state = process->probes;
    usage_clear(&state->usage);
    g_clear_pointer(&state->strangers, g_hash_table_unref);
    g_clear_pointer(&state->stalls, g_ptr_array_unref);
    g_clear_pointer(&state->pools, g_free);
    g_clear_pointer(&state->prompt_calls, g_hash_table_unref);
    for (size_t i = 0; runtimes[i]; i++) {
        g_clear_pointer(&state->runtimes[i].counters, free);
        g_clear_pointer(&state->runtimes[i].own, runtimes[i]->free_own);
    }
}

static bool runs_in(const struct runtime_probe *runtime, const struct process *process)
{
    return runtime->runs_in && runtime->runs_in(process);
}

void runtimes_observe(struct process *process)
{
    for (size_t i = 0; runtimes[i]; i++) {
        struct runtime_readings *state = &process->probes->runtimes[i];
        g_clear_pointer(&state->counters, free);
        state->was_seen = runs_in(runtimes[i], process);
        if (state->was_seen && runtimes[i]->observe)
            runtimes[i]->observe(process, state);
    }
}

bool runtimes_spare_exit_scan(const struct process *process)
{
    for (size_t i = 0; runtimes[i]; i++)
        if (runtimes[i]->spares_exit_scan && runs_in(runtimes[i], process))
            return true;
    return false;
}

const char *runtimes_library(const struct process *process)
{
    for (size_t i = 0; runtimes[i]; i++)
        if (runtimes[i]->library && runs_in(runtimes[i], process))
            return runtimes[i]->library;
    return NULL;
}

bool runtimes_hide_mappings(const struct process *process)
{
    for (size_t i = 0; runtimes[i]; i++)
        if (runtimes[i]->hides_mappings && runs_in(runtimes[i], process))
            return true;
    return false;
}
