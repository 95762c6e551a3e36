#include "recorder/children.h"
#include "recorder/detaching.h"
#include "recorder/lifecycle.h"
#include "recorder/outside.h"
#include "recorder/probes/ending.h"
#include "recorder/requests.h"
#include "recorder/store/notice.h"
#include "recorder/store/store.h"
#include "recorder/stragglers.h"
#include "support/proc.h"

#include <glib-unix.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

enum {
    RETIRED_KEPT = 1024,
    POLL_US = 50000,            // For events that have no descriptor to wait on.
    CHILD_PATIENCE_US = 300000, // For a daemon to register before a waiter is answered.
    ENDING_PATIENCE_US = 700000,
    COMMAND_PATIENCE_US = 30000000,
    STALL_US = 3000000,
};

struct waiter {
    int connection;
    bool is_launcher;
    int64_t since_us;
};

void rounds_reply_when_stored(struct recorder *recorder, int connection, bool is_launcher)
{
    struct waiter waiter = {connection, is_launcher, g_get_monotonic_time()};
    g_array_append_val(recorder->waiters, waiter);
    run_wake(&recorder->run, 0);
}

void rounds_notice_ends(struct recorder *recorder)
{
    for (guint i = 0; i < recorder->run.processes->len; i++)
        lifecycle_check_end(recorder->run.processes->pdata[i]);
}

// Time that the recorder spent working does not count, nor does a machine that is merely busy.
static void report_stall(struct process *process, int64_t woke_us)
{
    const struct recorder *recorder = recorder_of(process);
    int64_t late_us = woke_us - MAX(process->due_us, recorder->finished_us);
    // A stop in the middle of the last round has already moved `due_us` on.
    if (recorder->continued)
        late_us = g_get_monotonic_time() -
                  MIN(process->due_us,
                      MAX(recorder->began_us, process->started_us) + process->settings->tick_us);
    if (late_us > 2 * process->settings->tick_us && (recorder->continued || late_us > STALL_US))
        process_warn(process, true,
                     "The recorder was stopped or starved for a while: the history has a gap, and "
                     "heap blocks from before it look younger than they are");
}

static bool report_is_waiting(const struct recorder *recorder)
{
    for (guint i = 0; i < recorder->waiters->len; i++)
        if (!g_array_index(recorder->waiters, struct waiter, i).is_launcher)
            return true;
    return false;
}

// A large interpreter takes long to free itself. With ticks, that would not read as a shutdown.
static bool is_finalising(const struct process *process)
{
    for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
        if (reader_runtime(process->reader, id).state == RUNTIME_FINALISING)
            return true;
    return false;
}

static void observe_due(struct recorder *recorder, int64_t woke_us)
{
    for (guint i = 0; i < recorder->run.processes->len; i++) {
        struct process *process = recorder->run.processes->pdata[i];
        int64_t tick_us = process->settings->tick_us;
        // Processes that are nearly due share this round's commit.
        bool due = process->due_us - tick_us / 20 <= woke_us;
        if (!process->reader || (!process_is_running(process) && !process->observation_unsaved))
            continue;
        report_stall(process, woke_us);
        if (!process_is_running(process))
            continue;
        if (process->waits_at_exit) {
            process->due_us = woke_us + tick_us;
            continue;
        }
        // A report must not find a young daemon blank.
        bool wanted =
            recorder->observe_everything || (process->tick == 0 && report_is_waiting(recorder));
        if ((due || wanted) && !lifecycle_check_end(process)) {
            if (wanted || !is_finalising(process))
                lifecycle_observe(process);
            process->due_us += due ? tick_us : 0;
            if (!due || process->due_us < process->observed_us + tick_us / 2)
                process->due_us = process->observed_us + tick_us;
        } else if (process->tick == 0) {
            reader_read_definitions(process->reader); // To open its files before they change.
        }
    }
    recorder->continued = false;
}

static void retire_ended(struct recorder *recorder)
{
    for (guint i = 0; i < recorder->run.processes->len;) {
        struct process *process = recorder->run.processes->pdata[i];
        if (process_is_running(process) || store_awaits_names(recorder->store, process)) {
            i++;
            continue;
        }
        lifecycle_retire(process);
        g_queue_push_tail(&recorder->retired, g_ptr_array_steal_index(recorder->run.processes, i));
        if (recorder->retired.length > RETIRED_KEPT)
            process_unref(g_queue_pop_head(&recorder->retired));
    }
}

// A process closes its pipes a moment before it is seen to end, and their reader may be asking.
static bool end_is_near(const struct recorder *recorder)
{
    for (guint i = 0; i < recorder->run.processes->len; i++) {
        const struct process *process = recorder->run.processes->pdata[i];
        if (process_is_running(process) && !ending_is_far(process))
            return true;
    }
    return false;
}

static void answer_waiters(struct recorder *recorder, bool child_awaited, bool busy)
{
    const struct store *store = recorder->store;
    for (guint i = recorder->waiters->len; i-- > 0;) {
        const struct waiter *waiter = &g_array_index(recorder->waiters, struct waiter, i);
        int64_t waited_us = g_get_monotonic_time() - waiter->since_us;
        if ((waiter->is_launcher && busy) ||
            store_is_naming(store, recorder->tree_is_ending ? 0 : waited_us) ||
            (child_awaited && waited_us < CHILD_PATIENCE_US) ||
            (waited_us < ENDING_PATIENCE_US && end_is_near(recorder)))
            continue;
        if (waiter->is_launcher && store->trouble && !notice_was_given(store->notice))
            request_reply(waiter->connection, "error %s", store->trouble);
        else
            request_reply(waiter->connection, "ok");
        close(waiter->connection);
        g_array_remove_index_fast(recorder->waiters, i);
    }
}

static bool command_is_awaited(struct recorder *recorder)
{
    if (recorder->address_file)
        return true;
    if (recorder->launcher && !proc_alive(recorder->launcher, -1))
        recorder->launcher = 0;
    return recorder->launcher ||
           (!recorder->command_registered &&
            proc_alive(proc_listed_pid(recorder->run.command), -1) &&
            g_get_monotonic_time() - recorder->run.started_us < COMMAND_PATIENCE_US);
}

static bool is_needed_later(struct recorder *recorder)
{
    if (stragglers_remain(recorder->stragglers, recorder->run.address.name)) {
        outside_watch_stragglers(recorder);
        return true;
    }
    requests_serve(recorder); // The last of them may have registered just before it ended.
    return recorder->run.processes->len > 0;
}

// Returns whether any process is running.
static bool schedule_ticks(struct recorder *recorder)
{
    int64_t next_us = INT64_MAX;
    for (guint i = 0; i < recorder->run.processes->len; i++) {
        const struct process *process = recorder->run.processes->pdata[i];
        if (process_is_running(process))
            next_us = MIN(next_us, process->due_us);
    }
    if (next_us != INT64_MAX)
        run_wake(&recorder->run, next_us - g_get_monotonic_time());
    return next_us != INT64_MAX;
}

// A scan, or a round with many new sites, frees far more than an idle recorder needs, and malloc
// would keep it. Page faults show that there has been one.
static void give_back_memory(const struct recorder *recorder, int64_t now_us)
{
    enum { EVERY_US = 10000000, WORTHWHILE_PAGES = 1024 };
    static int64_t looked_us;
    static long faults;
    struct rusage usage;
    if (now_us - MAX(looked_us, recorder->run.started_us) < EVERY_US)
        return;
    looked_us = now_us;
    if (getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_minflt - faults > WORTHWHILE_PAGES) {
        malloc_trim(0);
        faults = usage.ru_minflt;
    }
}

static gboolean run_round(void *data)
{
    struct recorder *recorder = data;
    int64_t woke_us = g_get_monotonic_time();
    requests_serve(recorder);
    g_source_set_ready_time(recorder->run.alarm, -1);
    if (recorder->waiters->len > 0)
        rounds_notice_ends(recorder);
    detaching_review(recorder);
    outside_review(recorder);
    observe_due(recorder, woke_us);
    bool child_awaited = children_review(recorder);
    bool running = schedule_ticks(recorder);
    bool stored = store_round(recorder->store, !running || recorder->dismissed);
    if (recorder->observe_everything)
        store_checkpoint(recorder->store);
    recorder->observe_everything = false;

    bool idle = !running && !command_is_awaited(recorder);
    bool complete = stored && !store_is_naming(recorder->store, 0);
    bool busy = !complete || (idle && names_fetching(recorder->run.names));
    if ((idle && !busy) || ((recorder->tree_is_ending || recorder->dismissed) && complete))
        store_close(recorder->store); // A late child opens it again.
    // PID 1 waits until it is retired, and takes the recorder with it.
    if (recorder->tree_is_ending ? complete : stored)
        retire_ended(recorder);
    answer_waiters(recorder, child_awaited, busy);

    bool done = idle && !busy && !child_awaited && recorder->waiters->len == 0;
    bool lingers = done && is_needed_later(recorder);
    if ((done && !lingers) || (recorder->dismissed && complete))
        g_main_loop_quit(recorder->loop);
    if (!running || busy || child_awaited || recorder->waiters->len > 0)
        run_wake(&recorder->run, running || (idle && !lingers) ? POLL_US : 10 * POLL_US);
    give_back_memory(recorder, woke_us);
    recorder->began_us = woke_us;
    recorder->finished_us = g_get_monotonic_time();
    return G_SOURCE_CONTINUE;
}

static gboolean dispatch_alarm(GSource *source G_GNUC_UNUSED, GSourceFunc callback, void *data)
{
    return callback(data);
}

// Whoever stops a service signals all of it, and may kill it next. The hosts may well live on.
static gboolean take_signal(int descriptor, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    struct recorder *recorder = data;
    for (struct signalfd_siginfo info; read(descriptor, &info, sizeof info) > 0;) {
        bool ending = info.ssi_signo != SIGCONT;
        recorder->observe_everything |= ending;
        recorder->dismissed |= ending && recorder->address_file;
        recorder->continued |= info.ssi_signo == SIGCONT;
    }
    run_wake(&recorder->run, 0);
    return G_SOURCE_CONTINUE;
}

static void watch_signals(struct recorder *recorder)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCONT);
    if (recorder->address_file)
        sigaddset(&signals, SIGINT);
    g_unix_fd_add_full(G_PRIORITY_HIGH, signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), G_IO_IN,
                       take_signal, recorder, NULL);
}

void rounds_start(struct recorder *recorder)
{
    static GSourceFuncs alarm_functions = {.dispatch = dispatch_alarm};
    recorder->waiters = g_array_new(false, false, sizeof(struct waiter));
    recorder->run.alarm = g_source_new(&alarm_functions, sizeof(GSource));
    g_source_set_callback(recorder->run.alarm, run_round, recorder, NULL);
    g_source_attach(recorder->run.alarm, NULL);
    watch_signals(recorder);
    run_wake(&recorder->run, POLL_US);
}
