#include "recorder/probes/probes.h"
#include "recorder/probes/stalls.h"
#include "recorder/store/writers.h"

void write_stalls(struct store *store, struct process *process)
{
    const GPtrArray *stalls = process->probes->stalls;
    for (guint i = 0; stalls && i < stalls->len; i++) {
        struct stall *stall = stalls->pdata[i];
        if (!stall->site->number || !(stall->unsaved || process->stored->rewrite))
            continue;
        int64_t stack = use_stack_row(store, process, stall->waiting_site);
        sql_run(store->recording,
                "REPLACE INTO stall (process, number, peer, site, first_tick, tick, started_at, "
                "seen_at, ended, was_prompt, silent_us, longest_us, requests, sockets, threads, "
                "stack, first_waits, is_usual) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
                "?, ?, ?, ?)",
                sql_int(process->stored->row), sql_int(stall->number), sql_text(stall->peer),
                sql_int(stall->site->number), sql_int(stall->first_tick), sql_int(stall->tick),
                sql_int(stall->started_us + process->clock_offset_us),
                sql_int(stall->seen_us + process->clock_offset_us), sql_int(stall->over),
                sql_int(stall->was_prompt), sql_int(stall->silent_us), sql_int(stall->longest_us),
                sql_int(stall->requests), sql_int(stall->sockets), sql_int(stall->threads),
                sql_id(stack), sql_int(stall->first_waits), sql_int(stall->is_usual));
        stall->unsaved = false;
    }
}
