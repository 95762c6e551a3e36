#include "recorder/admission.h"

#include "recorder/children.h"
#include "recorder/detaching.h"
#include "recorder/lifecycle.h"
#include "recorder/probes/command_line.h"
#include "recorder/probes/ending.h"
#include "recorder/probes/probes.h"
#include "recorder/scan/scans.h"
#include "recorder/succession.h"
#include "recorder/tally/estate.h"
#include "support/proc.h"

#include <string.h>

// Long enough for most forked children to have execed, and for a burst of them to share a commit.
enum { FIRST_ROW_DELAY_US = 30000 };

char *admission_command(const struct process *process, char **arguments, const char *folder)
{
    g_autofree char *command =
        process->settings->arguments
            ? g_strjoinv(" ", arguments)
            : command_line_without_values(arguments, process->proc_pid, folder);
    return g_utf8_make_valid(command, -1);
}

static void read_strings(struct process *process, const struct request *request)
{
    const char *end = request->bytes + request->length;
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    for (const char *text = request->bytes + sizeof request->hello; text < end;
         text = strchr(text, '\0') + 1)
        g_ptr_array_add(arguments->len < request->hello.argument_count ? arguments : variables,
                        (char *)text);
    g_ptr_array_add(arguments, NULL);
    g_ptr_array_add(variables, NULL);
    char **environment = (char **)variables->pdata;
    g_autoptr(GError) error = NULL;
    if (!settings_read_environment(process->settings, environment, &error))
        process_warn(process, false, "A setting was ignored: %s", error->message);
    process->command =
        admission_command(process, (char **)arguments->pdata, g_environ_getenv(environment, "PWD"));
}

static char *program_path(const struct process *process)
{
    if (process->forked && process->parent)
        return g_strdup(process->parent->program);
    g_autofree char *link = process->executable >= 0
                                ? g_strdup_printf("/proc/self/fd/%d", process->executable)
                                : g_strdup_printf("/proc/%d/exe", process->proc_pid);
    g_autofree char *path = g_file_read_link(link, NULL);
    if (!path)
        return g_strndup(process->command, strcspn(process->command, " "));
    if (g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return g_utf8_make_valid(path, -1);
}

static bool is_parent(const struct process *process, const struct control_hello *hello, pid_t pid,
                      bool same_pid)
{
    if (hello->forked_from)
        return process->image == hello->forked_from;
    if (same_pid)
        return process->pid == pid && process->outcome.state == PROCESS_EXECED &&
               !process->has_successor;
    // A container's PID 1 is not the parent of the host's services.
    bool is_contained = process->pid != process->own_pid;
    return process->own_pid == hello->parent_pid && (!is_contained || pid != hello->request.pid);
}

static struct process *find_parent(struct recorder *recorder, const struct control_hello *hello,
                                   pid_t pid, bool same_pid)
{
    for (guint i = recorder->run.processes->len; i-- > 0;)
        if (is_parent(recorder->run.processes->pdata[i], hello, pid, same_pid))
            return recorder->run.processes->pdata[i];
    for (GList *link = recorder->retired.tail; link; link = link->prev)
        if (is_parent(link->data, hello, pid, same_pid))
            return link->data;
    return NULL;
}

// A pid has one image at a time.
static void end_earlier_image(struct recorder *recorder, const struct process *process)
{
    for (guint i = 0; i < recorder->run.processes->len; i++) {
        struct process *earlier = recorder->run.processes->pdata[i];
        // A static launcher hands over to the program of interest, and so is of none itself.
        earlier->discarded |= earlier->pid == process->pid && earlier->probes->is_outside &&
                              process_is_running(earlier) &&
                              earlier->tick <= settings_old_after_ticks(earlier->settings);
        if (earlier->pid == process->pid && !lifecycle_check_end(earlier))
            lifecycle_end(earlier, outcome_execed());
    }
}

static void link_to_parent(struct process *process, const struct control_hello *hello)
{
    struct recorder *recorder = recorder_of(process);
    end_earlier_image(recorder, process);
    struct process *parent = find_parent(recorder, hello, process->pid, true);
    if (parent && !process->forked)
        parent->has_successor = true;
    bool is_new_child = process->forked || (!parent && process->pid != recorder->run.command);
    if (!parent)
        parent = find_parent(recorder, hello, process->pid, false);
    process->parent = parent ? process_ref(parent) : NULL;
    children_note_hello(process, is_new_child);
}

static void notice_end(struct process *process)
{
    requests_serve(recorder_of(process)); // Its pid may have had later images.
    lifecycle_check_end(process);
    run_wake(process->run, FIRST_ROW_DELAY_US / 3);
}

static void inherit(struct process *process)
{
    process->sites->tick = 1;
    if (estate_inherit(process->reader))
        process_warn(process, false,
                     "It was taken up from an earlier recorder: its counts are whole, but its "
                     "history and the ages of its heap blocks start again there");
    else
        process_warn(process, true,
                     "What it held under an earlier recorder is missing; raise the recorder's "
                     "limit on address space");
}

void admission_enrol(struct process *process)
{
    struct recorder *recorder = recorder_of(process);
    process->program = program_path(process);
    holdings_fetch(process);
    holdings_watch_end(process, notice_end);
    usage_start(process);
    recorder->command_registered |= process->pid == recorder->run.command;
    g_ptr_array_add(recorder->run.processes, process);
    run_wake(&recorder->run, FIRST_ROW_DELAY_US);
}

// Returns why the process was refused, or NULL.
static const char *try_to_admit(struct recorder *recorder, struct arrival *arrival)
{
    struct request *request = &arrival->request;
    const struct control_hello *hello = &request->hello;
    if (hello->heap_mode > HEAP_OFF)
        return "the hello is malformed";
    if (request->peer.pid <= 0)
        return "it is outside the recorder's pid namespace; share one, as with a pod's "
               "shareProcessNamespace";
    int64_t now_us = g_get_monotonic_time();
    int64_t started_us = ((int64_t)hello->started_ns + arrival->skew_ns) / 1000;
    int64_t earliest_us = now_us - (arrival->is_inherited ? INT64_MAX / 2 : G_TIME_SPAN_DAY);
    struct process *process =
        lifecycle_begin(&recorder->run, request->peer.pid, CLAMP(started_us, earliest_us, now_us));
    process->image = hello->image;
    process->own_pid = hello->request.pid;
    process->forked = hello->forked_from != 0;
    process->heap_mode = hello->heap_mode;
    process->pidfd = g_steal_fd(&request->descriptors[HELLO_PIDFD]);
    process->memory = g_steal_fd(&request->descriptors[HELLO_MEMORY]);
    process->executable = g_steal_fd(&request->descriptors[HELLO_PROGRAM]);
    process->maps = g_steal_fd(&request->descriptors[HELLO_MAPS]);
    process->pagemap = g_steal_fd(&request->descriptors[HELLO_PAGEMAP]);
    read_strings(process, request);
    bool mapped = lifecycle_attach_ledger(process, g_steal_fd(&request->descriptors[HELLO_LEDGER]));
    if (!mapped || !detaching_watch(process)) {
        lifecycle_retire(process);
        process_unref(process);
        if (mapped)
            return NULL; // An earlier recorder let it go, and it has been idle since.
        return "its ledger cannot be mapped; raise the limits on address space, file size and "
               "descriptors";
    }

    handles_set_clock(process->handles, arrival->skew_ns, process->started_us);
    struct proc_stat stat;
    if (proc_stat(process->proc_pid, &stat))
        process->start_time = stat.start_time;
    link_to_parent(process, hello);
    detaching_plan(process);
    process->due_us = MAX(process->started_us + process->settings->tick_us, now_us);
    admission_enrol(process);
    scans_admit(process);
    if (arrival->is_inherited)
        inherit(process);
    else if (recorder->address_file)
        succession_provide(process, arrival);
    reader_read_definitions(process->reader);
    return NULL;
}

static void tell_of_refusal(struct recorder *recorder, const char *who, const char *reason)
{
    if (recorder->address_file)
        g_printerr("tenure: %s was not monitored: %s\n", who, reason);
    else if (recorder->run.processes->len > 0)
        process_warn(recorder->run.processes->pdata[0], true, "%c%s was not monitored: %s",
                     g_ascii_toupper(*who), who + 1, reason);
}

static void admit(struct recorder *recorder, struct arrival *arrival)
{
    struct request *request = &arrival->request;
    const char *refusal = try_to_admit(recorder, arrival);
    request_close_descriptors(request);
    if (!refusal)
        return;
    g_autofree char *who = g_strdup_printf(
        "process %d", request->peer.pid > 0 ? request->peer.pid : request->header.pid);
    tell_of_refusal(recorder, who, refusal);
}

void admit_arrivals(struct recorder *recorder)
{
    for (unsigned count = intake_collect(recorder->intake); count > 0; count--) {
        struct arrival arrival;
        intake_take(recorder->intake, &arrival);
        admit(recorder, &arrival);
    }
    if (intake_overflowed(recorder->intake))
        tell_of_refusal(recorder, "some process",
                        "too many started while the recorder was held up");
}

void admit_survivors(struct recorder *recorder)
{
    succession_take_up(recorder, admit);
}

void admit_unmonitored(struct recorder *recorder, pid_t pid, const char *path, int status)
{
    struct process *process = lifecycle_begin(&recorder->run, pid, recorder->run.started_us);
    process->program = g_utf8_make_valid(path, -1);
    process->command = g_strdup(process->program);
    process->heap_unseen = true;
    process->observed_us = g_get_monotonic_time();
    process_warn(process, true, "%s was not monitored: %s", path, children_why_unfollowed(path));
    lifecycle_end(process, outcome_of_status(status));
    g_ptr_array_add(recorder->run.processes, process);
}
