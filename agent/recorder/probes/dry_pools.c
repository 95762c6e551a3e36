// Marks the leases of a followed pool that has no more to give. Its growth has then stopped at a
// limit, which its history alone cannot tell from levelling off.
#include "recorder/probes/probes.h"

// One failure may be a bad request, unless the program ended over it.
enum { LEAST_REFUSALS = 3, LEAST_TICKS = 2 };

static bool is_dry(const struct process *process, struct pool_watch *watch, union demand now)
{
    if (now.grants != watch->grants || !(now.refusals || now.is_waiting) || !watch->wanted_us)
        watch->wanted_us = now.refusals || now.is_waiting ? process->observed_us : 0;
    watch->grants = now.grants;
    if (process->observed_us - watch->wanted_us >= LEAST_TICKS * process->settings->tick_us)
        return now.refusals >= LEAST_REFUSALS || now.is_waiting || (watch->is_dry && now.refusals);
    return now.refusals && (!process_is_running(process) || probes_at_exit(process));
}

static void mark(const struct process *process, size_t pool, bool dry)
{
    const GPtrArray *sites = process->handles->grouped;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        for (GList *link = site->kind == KIND_LEASE ? site->handles->members.head : NULL; link;
             link = link->next) {
            struct handle *lease = link->data;
            if (lease->flags & ROW_FOLLOWED && lease->pool == pool) {
                lease->activity.state = dry ? "dry" : NULL;
                handle_mark_unsaved(lease);
            }
        }
    }
}

void dry_pools_observe(struct process *process)
{
    struct probe_state *probes = process->probes;
    if (!probes->status.followed)
        return;
    probes->pools = probes->pools ?: g_new0(struct pool_watch, DEMAND_POOLS);
    for (size_t pool = 0; pool < DEMAND_POOLS; pool++) {
        struct pool_watch *watch = &probes->pools[pool];
        bool dry = is_dry(process, watch, reader_demand(process->reader, pool));
        if (dry != watch->is_dry)
            mark(process, pool, dry);
        watch->is_dry = dry;
    }
}
