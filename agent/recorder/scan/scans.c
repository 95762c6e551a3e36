#include "recorder/scan/scans.h"

#include "recorder/scan/schedule.h"
#include "recorder/scan/unscanned.h"
#include "support/proc.h"

enum {
    // Up to these, an exiting process is scanned unasked.
    EXIT_MAX_BYTES = 32 << 20,
    EXIT_MAX_BLOCKS = 100000,
    // A heap this small takes less time to scan than a thread takes to start.
    QUICK_BYTES = 4 << 20,
    FORCED_HOLD_MS = 600000,
    RECORDER_BYTES_PER_BLOCK = 32,
    RECORDER_BYTES_PER_SCAN = 2 << 20,
    AUTOMATIC_MAX_SWAPPED_KB = 16 << 10, // A scan would read swapped pages back into memory.
    // A run that is excused if brief must have used this much CPU time to be scanned.
    BRIEF_MS = 5,
    SPARE_BLOCKS = 1 << 20,
};

struct scan_order {
    enum scan_mode mode;
    void (*proceed)(struct process *process);
    int64_t allowance_ns; // Zero unless it is automatic.
    scan_answer *answer;  // Or NULL.
    int client;
};

struct scan_job {
    struct process *process;
    struct scan_order order;
    struct scan_target target;
    struct finished_scan scan;
    int64_t cost_ns;
    GError *error;
};

static bool automatic_scan_is_under_way;

static void begin(struct process *process, struct scan_order order);
static void consider_automatic_scan(struct run *run);

static int64_t live_blocks(const struct process *process)
{
    return CLAMP(process->sites->totals[KIND_HEAP].live, 0, BLOCKS_MAX);
}

static bool check_scannable(const struct process *process, GError **error)
{
    if (!process_is_running(process))
        return fail_with(error, "it has ended");
    if (process->heap_mode != HEAP_EXACT)
        return fail_with(error,
                         "it runs with --heap %s, and a scan must know every block; start "
                         "it with --heap exact",
                         heap_mode_names[process->heap_mode]);
    if (process->heap_unseen || reader_status(process->reader).losses[LOSS_STOPPED])
        return fail_with(error, "tenure does not see all of its heap; 'tenure report' says why");
    if (reader_status(process->reader).has_wide_blocks)
        return fail_with(error, "its allocator uses addresses of more than %d bits",
                         BLOCK_MAP_ADDRESS_BITS);
    if (live_blocks(process) == BLOCKS_MAX)
        return fail_with(error, "it has more than %d blocks", BLOCKS_MAX);
    return true;
}

// The recorder shares the program's cgroup, and must not be what gets it killed.
static bool check_room(const struct process *process, GError **error)
{
    int64_t needed = live_blocks(process) * RECORDER_BYTES_PER_BLOCK + RECORDER_BYTES_PER_SCAN;
    struct limit memory = usage_shared_memory(&process->probes->usage);
    return !memory.source || needed <= (memory.maximum - memory.used) / 2 ||
           fail_with(error,
                     "a scan needs %ld MB, and that is too near its memory limit (%s); "
                     "raise the limit",
                     needed >> 20, memory.source);
}

static bool check_resident(const struct process *process, GError **error)
{
    g_autofree char *status = proc_read("/proc/%d/status", process->proc_task);
    return proc_number(status, "VmSwap:") <= AUTOMATIC_MAX_SWAPPED_KB ||
           fail_with(error, "it is swapped out");
}

// An automatic scan gives way to anything else, and is not waited for.
static void abandon_automatic_scan(struct process *process)
{
    struct scan_job *job = process->scans->job;
    if (job && job->scan.automatic) {
        job->target.abandoned = true;
        process->scans->job = NULL;
    }
}

static void forget_last(struct process *process)
{
    if (process->scans->last)
        search_result_unref(process->scans->last->result);
    g_clear_pointer(&process->scans->last, g_free);
}

void scans_forget(struct process *process)
{
    abandon_automatic_scan(process);
    forget_last(process);
    g_clear_pointer(&process->scans->mapping_weights, g_hash_table_unref);
}

static void keep_result(struct process *process, const struct finished_scan *scan)
{
    forget_last(process);
    process->scans->last = g_memdup2(scan, sizeof *scan);
    search_result_ref(scan->result);
    if (scan->result->kernel_unread && scan->mode != SCAN_CONCURRENT)
        process_warn(process, false,
                     "A scan could not read its epoll sets, since it has changed its user: a block "
                     "that only epoll data points to looks lost");
    if (scan->mode == SCAN_EXIT && g_hash_table_size(scan->result->doubted) > 0)
        unscanned_warn_of_doubt(process);
    // Exit scans and automatic ones are stored with the next observation.
    if (scan->mode != SCAN_EXIT && !scan->automatic) {
        process->observation_unsaved = true;
        run_wake(process->run, 0);
    }
}

static void warn_unscanned(struct process *process, const GError *error)
{
    process_warn(process, false, "It could not be scanned: %s", error->message);
}

static void answer(struct scan_job *job)
{
    struct process *process = job->process;
    if (job->order.answer) {
        job->order.answer(process, job->order.client, job->error);
    } else if (job->error && process_is_running(process) && !job->order.proceed) {
        warn_unscanned(process, job->error);
    } else if (job->error && process_is_running(process) && unscanned_matters(process)) {
        unscanned_warn(process, job->error->message);
    }
    if (job->order.proceed && process_is_running(process))
        job->order.proceed(process);
}

static void conclude(struct scan_job *job)
{
    struct process *process = job->process;
    if (job->scan.result && process->retired)
        fail_with(&job->error, "it ended during the scan");
    else if (job->scan.result && process->outcome.state == PROCESS_DETACHED)
        fail_with(&job->error, "it was detached during the scan");
    else if (job->scan.result)
        keep_result(process, &job->scan);
    if (!job->scan.automatic)
        answer(job);
    int64_t every_us = process->settings->scan_every_us;
    if (every_us > 0) // However short the interval, scanning takes at most half of the time.
        process->scans->due_us =
            MAX(job->scan.started_us + every_us, g_get_monotonic_time() + job->scan.duration_us);
    else if (job->scan.mode != SCAN_EXIT)
        schedule_next(process, !job->error);
    process->scans->job = NULL;
    g_autofree struct scan_order *next = g_queue_pop_head(&process->scans->waiting);
    if (next)
        begin(process, *next);
}

static gboolean finish(void *data)
{
    g_autofree struct scan_job *job = data;
    if (!job->target.abandoned)
        conclude(job);
    if (job->scan.automatic) {
        schedule_charge(job->cost_ns);
        automatic_scan_is_under_way = false;
        consider_automatic_scan(job->process->run);
    }
    g_clear_pointer(&job->scan.result, search_result_unref);
    g_clear_pointer(&job->target.earlier, search_result_unref);
    target_clear(&job->target);
    g_clear_error(&job->error);
    process_unref(job->process);
    return G_SOURCE_REMOVE;
}

static void work(struct scan_job *job)
{
    int64_t started_ns = thread_cpu_ns();
    job->scan.result = search_run(&job->target, &job->error);
    job->scan.duration_us = g_get_monotonic_time() - job->scan.started_us;
    job->cost_ns += thread_cpu_ns() - started_ns;
}

static void *work_apart(void *job)
{
    work(job);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, job, NULL);
    return NULL;
}

struct exit_size {
    int64_t bytes; // Resident, and not a file's.
    bool single_threaded;
};

static struct exit_size measure_at_exit(const struct process *process)
{
    g_autofree char *status = proc_read("/proc/%d/status", process->proc_pid);
    int64_t kilobytes = proc_number(status, "RssAnon:") + proc_number(status, "RssShmem:");
    // The figures are missing once the first thread has ended.
    if (kilobytes < 0)
        kilobytes = proc_number(status, "Threads:") > 1 ? process->probes->usage.rss / 1024 : -1;
    return (struct exit_size){kilobytes * 1024, proc_number(status, "Threads:") == 1};
}

// Returns whether the scan will be quick.
static bool prepare(struct scan_job *job, enum scan_mode mode)
{
    struct process *process = job->process;
    struct scan_target *target = &job->target;
    struct exit_size size = mode == SCAN_EXIT ? measure_at_exit(process) : (struct exit_size){0};
    bool unasked = mode == SCAN_EXIT && process->settings->scan_at_exit != EXIT_SCAN_ALWAYS;
    if (unasked && (size.bytes > EXIT_MAX_BYTES || live_blocks(process) > EXIT_MAX_BLOCKS))
        return fail_with(&job->error,
                         "it held more than %d MB or %d blocks; run it with --scan-at-exit",
                         EXIT_MAX_BYTES >> 20, EXIT_MAX_BLOCKS);
    reader_read_definitions(process->reader);
    bool is_still = unasked && size.single_threaded && !target_has_other_allocator(process);
    // A new tick sets the blocks that may be called lost apart from those born during the scan.
    if (!is_still && !job->scan.automatic)
        process->run->observe(process);
    bool is_quick = size.single_threaded && size.bytes <= QUICK_BYTES;
    if (!check_scannable(process, &job->error) ||
        (!is_quick && !check_room(process, &job->error)) ||
        (job->scan.automatic && !check_resident(process, &job->error)))
        return false;
    target_init(target, process);
    if (target->memory < 0 || target->maps < 0 || target->pagemap < 0)
        return fail_with(&job->error,
                         "the recorder may not read its memory, since it was started without /proc "
                         "or by a process that had changed its user; start it as the user that it "
                         "runs as, or with CAP_SYS_PTRACE");
    target->mode = mode;
    target->descriptors = g_hash_table_size(process->handles->descriptors);
    target->single_threaded = size.single_threaded;
    target->tick = size.single_threaded ? UINT32_MAX : process->tick;
    target->max_blocks = unasked ? EXIT_MAX_BLOCKS : 2 * live_blocks(process) + SPARE_BLOCKS;
    if (target->other_allocator)
        target_find_runtime_sites(target, process);
    target->earlier = process->scans->last ? search_result_ref(process->scans->last->result) : NULL;
    target->allowance_ns = job->order.allowance_ns;
    return is_quick;
}

static void begin(struct process *process, struct scan_order order)
{
    abandon_automatic_scan(process);
    if (process->scans->job) {
        g_queue_push_tail(&process->scans->waiting, g_memdup2(&order, sizeof order));
        return;
    }
    int64_t started_ns = thread_cpu_ns();
    struct scan_job *job = process->scans->job = g_new(struct scan_job, 1);
    *job = (struct scan_job){
        process_ref(process), order,
        .scan = {NULL, order.mode, g_get_monotonic_time(), .automatic = order.allowance_ns > 0}};
    bool is_quick = check_scannable(process, &job->error) && prepare(job, order.mode);
    job->cost_ns = thread_cpu_ns() - started_ns;
    GThread *thread = NULL;
    if (is_quick)
        work(job);
    else if (!job->error)
        thread = g_thread_try_new("scan", work_apart, job, &job->error);
    if (thread)
        g_thread_unref(thread);
    else
        finish(job);
}

static guint automatic_scan_source;

static gboolean begin_automatic_scan(void *run)
{
    automatic_scan_source = 0;
    struct scan_order order = {SCAN_CONCURRENT};
    struct process *process = schedule_pick(run, &order.allowance_ns);
    automatic_scan_is_under_way = process != NULL;
    if (process)
        begin(process, order);
    return G_SOURCE_REMOVE;
}

// It waits until the recorder has nothing else to do.
static void consider_automatic_scan(struct run *run)
{
    if (!automatic_scan_is_under_way && !automatic_scan_source)
        automatic_scan_source = g_idle_add(begin_automatic_scan, run);
}

struct scan_state *scans_new(void)
{
    return g_memdup2(&(struct scan_state){.parts = {-1, -1, -1}}, sizeof(struct scan_state));
}

void scans_request(struct process *process, enum scan_mode mode, scan_answer *answer, int client)
{
    begin(process, (struct scan_order){mode, .answer = answer, .client = client});
}

void scans_admit(struct process *process)
{
    enum exit_scan wanted = process->settings->scan_at_exit;
    process->scans->exit_excused = wanted == EXIT_SCAN_IF_SMALL && unscanned_count_run(process);
    if (wanted == EXIT_SCAN_NEVER)
        reader_excuse_exit(process->reader, UINT32_MAX);
    else if (process->scans->exit_excused)
        reader_excuse_exit(process->reader, BRIEF_MS);
    if (wanted != EXIT_SCAN_ALWAYS)
        return;
    g_autoptr(GError) error = NULL;
    if (check_scannable(process, &error))
        reader_hold_exit(process->reader, FORCED_HOLD_MS);
    else
        warn_unscanned(process, error);
}

void scans_at_exit(struct process *process, void (*proceed)(struct process *process))
{
    enum exit_scan wanted = process->settings->scan_at_exit;
    abandon_automatic_scan(process);
    process->scans->due_us = INT64_MAX;
    bool is_spared = wanted == EXIT_SCAN_IF_SMALL && runtimes_spare_exit_scan(process);
    bool is_busy = wanted == EXIT_SCAN_IF_SMALL && !is_spared && process->scans->job &&
                   process->probes->usage.rss > EXIT_MAX_BYTES;
    if (is_busy)
        unscanned_warn(process, "another scan was under way; run it with --scan-at-exit");
    if (is_busy || wanted == EXIT_SCAN_NEVER || is_spared)
        proceed(process);
    else
        begin(process, (struct scan_order){SCAN_EXIT, proceed});
}

void scans_review(struct process *process)
{
    if (!process_is_running(process)) {
        abandon_automatic_scan(process);
        unscanned_explain(process);
        return;
    }
    if (schedule_is_due(process))
        consider_automatic_scan(process->run);
    const struct settings *settings = process->settings;
    int64_t due_us = MAX(process->scans->due_us, process->started_us + settings->scan_every_us);
    if (settings->scan_every_us > 0 && !process->scans->job &&
        process->observed_us + settings->tick_us / 2 >= due_us)
        begin(process, (struct scan_order){SCAN_CONCURRENT});
}
