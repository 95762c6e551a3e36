#include "recorder/scan/walks.h"

#include "recorder/probes/probes.h"
#include "recorder/scan/state.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { POLL_MS = 20, PATIENCE_S = 30, PATIENCE_TO_FINISH_S = 500, MOST_SITES = 1 << 18 };

const char *const walk_cause_names[WALK_CAUSE_COUNT] = {"asked",     "asked", "nearly full",
                                                        "exhausted", "exit",  "grown"};

struct request_for_walk {
    struct process *process;
    enum runtime_id runtime;
    uint32_t asked;
    int64_t deadline_us;
    walk_sequel *proceed;
    void *context;
};

static uint64_t spare_bytes(const struct process *process)
{
    const struct limit *memory = &process->probes->usage.memory;
    return memory->source ? (uint64_t)MAX(memory->maximum - memory->used, 0) / 2 : UINT64_MAX;
}

void walks_permit(struct process *process, enum runtime_id runtime, bool is_roomy)
{
    const struct settings *settings = process->settings;
    bool while_running = settings->scan_every_us != SETTINGS_SCAN_NEVER;
    struct ledger_walks *walks = reader_walks(process->reader, runtime);
    walks->spare_bytes = spare_bytes(process);
    walks->permitted = (while_running && !is_roomy) << WALK_NEARLY_FULL |
                       while_running << WALK_EXHAUSTED |
                       (settings->scan_at_exit != EXIT_SCAN_NEVER) << WALK_EXIT;
}

// Returns the request's number.
static uint32_t ask(const struct process *process, struct ledger_walks *walks,
                    enum walk_cause cause)
{
    walks->spare_bytes = spare_bytes(process);
    walks->asked_cause = cause;
    uint32_t asked = ++walks->asked;
    walks->bell++;
    syscall(SYS_futex, &walks->bell, FUTEX_WAKE, 1);
    return asked;
}

void walks_suggest(struct process *process, enum runtime_id runtime)
{
    struct ledger_walks *walks = reader_walks(process->reader, runtime);
    if (process->settings->scan_every_us != SETTINGS_SCAN_NEVER && walks->asked == walks->answered)
        ask(process, walks, WALK_GROWN);
}

static gboolean await_answer(void *data)
{
    struct request_for_walk *request = data;
    struct process *process = request->process;
    bool is_running = process_is_running(process);
    bool walked =
        is_running &&
        (int32_t)(reader_walks(process->reader, request->runtime)->answered - request->asked) >= 0;
    if (is_running && !walked && g_get_monotonic_time() < request->deadline_us)
        return G_SOURCE_CONTINUE;
    if (walked) {
        holdings_fetch(process);
        process->run->observe(process);
    }
    request->proceed(process, walked, request->context);
    process_unref(process);
    return G_SOURCE_REMOVE;
}

void walks_request(struct process *process, enum walk_cause cause, walk_sequel *proceed,
                   void *context)
{
    int64_t patience_s = cause == WALK_ASKED ? PATIENCE_S : PATIENCE_TO_FINISH_S;
    for (enum runtime_id runtime = 0; process->reader && runtime < RUNTIME_COUNT; runtime++) {
        struct ledger_walks *walks = reader_walks(process->reader, runtime);
        if (!walks->is_possible)
            continue;
        struct request_for_walk request = {process_ref(process),
                                           runtime,
                                           ask(process, walks, cause),
                                           g_get_monotonic_time() + patience_s * G_USEC_PER_SEC,
                                           proceed,
                                           context};
        g_timeout_add_full(G_PRIORITY_DEFAULT, POLL_MS, await_answer,
                           g_memdup2(&request, sizeof request), g_free);
        return;
    }
    proceed(process, false, context);
}

static void held_site_clear(void *item)
{
    g_free(((struct held_site *)item)->holder);
}

void walks_forget(struct process *process)
{
    if (process->scans->walk)
        g_array_unref(process->scans->walk->held);
    g_clear_pointer(&process->scans->walk, g_free);
}

static void warn_unwalked(struct process *process, enum walk_outcome outcome)
{
    process_warn(process, false, "What holds its objects was not looked for, because %s",
                 outcome == WALK_NO_MEMORY
                     ? "it is too near its memory limit"
                     : "that could have paused it for over a second; 'tenure scan' does so");
}

void walks_take_event(struct process *process, const struct ledger_event *event)
{
    bool is_held = event->type == RECORD_HELD;
    uint32_t serial = is_held ? event->held.record.id : event->walked.record.id;
    if (!is_held && event->walked.outcome > WALK_CUT_SHORT) {
        if (event->walked.cause != WALK_EXIT && event->walked.cause != WALK_GROWN)
            warn_unwalked(process, event->walked.outcome);
        return;
    }
    struct walk_state *walk = process->scans->walk;
    if (!walk || serial > walk->serial) {
        walks_forget(process);
        walk = process->scans->walk = g_new(struct walk_state, 1);
        *walk = (struct walk_state){g_array_new(false, false, sizeof(struct held_site)), serial};
        g_array_set_clear_func(walk->held, held_site_clear);
    }
    if (serial == walk->serial && !is_held && event->walked.cause < WALK_CAUSE_COUNT)
        walk->walked = event->walked;
    else if (serial == walk->serial && is_held && walk->held->len < MOST_SITES)
        g_array_append_vals(
            walk->held, &(struct held_site){event->held, g_utf8_make_valid(event->text, -1)}, 1);
}

struct walk_state *walks_finished(const struct process *process)
{
    struct walk_state *walk = process->scans->walk;
    return walk && walk->walked.record.type && walk->held->len >= walk->walked.sites ? walk : NULL;
}
