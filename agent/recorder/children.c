#include "recorder/children.h"

#include "recorder/lifecycle.h"
#include "recorder/outside.h"
#include "recorder/probes/ending.h"
#include "recorder/probes/probes.h"
#include "recorder/stragglers.h"
#include "support/executable.h"
#include "support/proc.h"
#include "support/programs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

enum {
    LINGER_US = 2000000,
    // A program registers before its main, but a machine may be very slow to load it.
    PATIENCE_US = 10000000,
    HOPELESS_PATIENCE_US = 200000,
    MAX_EXPECTED = 100000,
};

struct expectation {
    struct process *starter; // NULL while only hellos have come.
    struct exec_attempt *attempt;
    const char *reason; // Set if it cannot register.
    int64_t since_us;
    int64_t forget_us;
    bool seen_dead;
};

static void free_expectation(void *pointer)
{
    struct expectation *expectation = pointer;
    g_clear_pointer(&expectation->starter, process_unref);
    g_free(expectation->attempt);
    g_free(expectation);
}

struct children *children_new(void)
{
    struct children *children = g_new0(struct children, 1);
    children->expected = g_hash_table_new_full(NULL, NULL, NULL, free_expectation);
    return children;
}

static const char *elf_obstacle(int descriptor)
{
    struct executable file = executable_examine(descriptor);
    if (file.is_static)
        return "it is statically linked, so nothing can be preloaded; link it dynamically";
    return file.is_32_bit ? "it is a 32-bit program; build it for 64 bits" : NULL;
}

static char *find_program(const char *name)
{
    return strchr(name, '/') ? g_strdup(name) : g_find_program_in_path(name);
}

// NULL if the file shows no reason.
static const char *file_obstacle(const char *name)
{
    g_autofree char *path = find_program(name);
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    g_auto(Descriptor) file = open(path, O_RDONLY | O_CLOEXEC);
    const char *obstacle = file >= 0 ? elf_obstacle(file) : NULL;
    bool gains_rights = ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
                        ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
                        (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
    if (!obstacle && gains_rights)
        return "it is setuid, setgid or has file capabilities, so the loader ignores LD_PRELOAD; "
               "run a copy without those privileges";
    return obstacle;
}

const char *children_why_unfollowed(const char *path)
{
    const char *obstacle = file_obstacle(path);
    return obstacle ? obstacle
                    : "it never loaded the agent or could not reach the recorder; check that it "
                      "starts, is not setuid, can read libtenure.so and shares the recorder's "
                      "network namespace";
}

static void count_attempt(struct exec_attempt **attempt, const struct ledger_event *event)
{
    int outstanding = (*attempt ? (*attempt)->outstanding : 0) + (event->failed ? -1 : 1);
    if (!*attempt || !event->failed) {
        size_t bytes = strlen(event->text) + 1;
        *attempt = g_realloc(*attempt, sizeof **attempt + bytes);
        (*attempt)->unloaded = event->unloaded;
        memcpy((*attempt)->path, event->text, bytes);
    }
    (*attempt)->outstanding = outstanding;
}

static void expect(struct process *process, int key, const struct ledger_event *event)
{
    GHashTable *expected = recorder_of(process)->children->expected;
    struct expectation *expectation = g_hash_table_lookup(expected, GINT_TO_POINTER(key));
    if (!expectation && g_hash_table_size(expected) == MAX_EXPECTED)
        return;
    if (!expectation)
        g_hash_table_insert(expected, GINT_TO_POINTER(key),
                            expectation = g_new0(struct expectation, 1));
    count_attempt(&expectation->attempt, event);
    expectation->since_us = g_get_monotonic_time();
    expectation->forget_us = expectation->since_us + 2 * process->settings->tick_us + PATIENCE_US;
    if (expectation->attempt->outstanding == 0) {
        g_hash_table_remove(expected, GINT_TO_POINTER(key));
    } else if (!event->failed) {
        g_clear_pointer(&expectation->starter, process_unref);
        expectation->starter = process_ref(process);
        expectation->reason = event->unloaded
                                  ? "it was given a cleared environment, without LD_PRELOAD or "
                                    "TENURE_RECORDER; pass them on to follow it"
                                  : file_obstacle(event->text);
    }
}

static bool is_ended_with_pid(struct process *process, pid_t pid)
{
    return process->pid == pid && !process->being_observed && lifecycle_check_end(process);
}

static struct process *last_ended(struct recorder *recorder, pid_t pid)
{
    for (guint i = recorder->run.processes->len; i-- > 0;)
        if (is_ended_with_pid(recorder->run.processes->pdata[i], pid))
            return recorder->run.processes->pdata[i];
    for (GList *link = recorder->retired.tail; link; link = link->prev)
        if (is_ended_with_pid(link->data, pid))
            return link->data;
    return NULL;
}

void children_note_status(struct recorder *recorder, pid_t pid, int status)
{
    struct process *process =
        WIFEXITED(status) || WIFSIGNALED(status) ? last_ended(recorder, pid) : NULL;
    struct outcome told = outcome_of_status(status);
    if (!process || process->outcome.state == PROCESS_EXECED ||
        process->outcome.state == PROCESS_DETACHED ||
        (process->outcome.exit_code == told.exit_code && process->outcome.signal == told.signal))
        return;
    process_remark(process, (struct remark){.status = status});
}

void children_take_event(struct process *process, const struct ledger_event *event)
{
    // The pids that it gives mean nothing here if it has a namespace of its own.
    bool same_namespace = process->pid == process->own_pid;
    if (event->type == RECORD_CHILD_ENDED) {
        if (same_namespace)
            children_note_status(recorder_of(process), event->pid, event->status);
    } else if (event->pid == process->own_pid) {
        count_attempt(&process->offspring->exec, event);
    } else if (event->pid > 0 && same_namespace) {
        expect(process, event->pid, event);
    } else if (event->unloaded) {
        process_warn(process, true,
                     "%s was not followed: it was given a cleared environment; pass on LD_PRELOAD "
                     "and TENURE_RECORDER to follow it",
                     event->text);
    }
}

void children_note_started(struct process *process, uint32_t so_far)
{
    uint32_t count = so_far - process->offspring->children_started;
    process->offspring->children_started = so_far;
    recorder_of(process)->children->unregistered += count;
    if (count)
        process->offspring->child_started_us = process->observed_us;
}

void children_note_hello(struct process *process, bool is_new_child)
{
    recorder_of(process)->children->unregistered -= is_new_child;
    if (!process->forked && (is_new_child || process->parent))
        expect(process, is_new_child ? process->pid : -process->pid,
               &(struct ledger_event){.failed = true, .text = ""});
}

void children_note_end(struct process *process)
{
    struct children *children = recorder_of(process)->children;
    if (process->offspring->child_started_us)
        children->linger_until_us =
            MAX(children->linger_until_us, process->offspring->child_started_us + LINGER_US);
    if (process->probes->is_outside && process->outcome.state != PROCESS_DETACHED)
        stragglers_note(recorder_of(process)->stragglers, process->pid);
    if (process->outcome.state != PROCESS_EXECED)
        return;
    const struct exec_attempt *exec = process->offspring->exec;
    bool known = exec && exec->outstanding > 0;
    expect(process, -process->pid,
           &(struct ledger_event){.unloaded = known && exec->unloaded,
                                  .text = known ? exec->path : "The next program"});
}

// Whether it was a system command, such as ldconfig, that has ended while the main program runs on.
static bool was_helper(const struct recorder *recorder, const struct expectation *expectation)
{
    g_autofree char *path = find_program(expectation->attempt->path);
    if (!expectation->seen_dead || !path || !program_is_system_command(path))
        return false;
    for (guint i = 0; i < recorder->run.processes->len; i++) {
        const struct process *other = recorder->run.processes->pdata[i];
        if (process_is_running(other) && other->program && !program_is_launcher(other->program))
            return true;
    }
    return false;
}

static void give_up(struct recorder *recorder, pid_t pid, bool is_exec,
                    const struct expectation *expectation)
{
    const char *path = expectation->attempt->path;
    process_warn(expectation->starter, !was_helper(recorder, expectation),
                 "%s was not followed%s: %s", path,
                 is_exec && !expectation->starter->discarded ? " after exec" : " as a child",
                 expectation->reason ? expectation->reason : children_why_unfollowed(path));
    recorder->children->unregistered -= !is_exec;
    if (!expectation->attempt->unloaded)
        stragglers_note(recorder->stragglers, pid);
}

static bool may_yet_register(struct recorder *recorder, pid_t pid, struct expectation *expectation,
                             int64_t now_us)
{
    // Its hello may have been sent since the requests were last served, so ask twice.
    if (expectation->seen_dead)
        return false;
    expectation->seen_dead = !proc_alive(proc_listed_pid(pid), -1);
    if (expectation->seen_dead)
        run_wake(&recorder->run, 0);
    return now_us - expectation->since_us <
           (expectation->reason ? HOPELESS_PATIENCE_US : PATIENCE_US);
}

// A program that is gone sooner is not worth a row of its own.
static bool is_watched(struct recorder *recorder, int key, const struct expectation *expectation,
                       int64_t now_us)
{
    bool watched = now_us - expectation->since_us >= HOPELESS_PATIENCE_US &&
                   outside_watch(recorder, proc_listed_pid(ABS(key)), expectation->starter);
    recorder->children->unregistered -= watched && key > 0;
    return watched;
}

bool children_review(struct recorder *recorder)
{
    struct children *children = recorder->children;
    int64_t now_us = g_get_monotonic_time();
    bool awaited = false;
    GHashTableIter walk;
    void *key = NULL;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, children->expected);
         g_hash_table_iter_next(&walk, &key, &value);) {
        struct expectation *expectation = value;
        if (expectation->attempt->outstanding < 0) {
            if (now_us > expectation->forget_us)
                g_hash_table_iter_remove(&walk);
        } else if (is_watched(recorder, GPOINTER_TO_INT(key), expectation, now_us)) {
            g_hash_table_iter_remove(&walk);
        } else if (may_yet_register(recorder, ABS(GPOINTER_TO_INT(key)), expectation, now_us)) {
            awaited = true;
        } else {
            give_up(recorder, ABS(GPOINTER_TO_INT(key)), GPOINTER_TO_INT(key) < 0, expectation);
            g_hash_table_iter_remove(&walk);
        }
    }
    return awaited || (children->unregistered > 0 && now_us < children->linger_until_us);
}
