// Stopping all of a process's threads, to read their registers.
#include "recorder/scan/threads.h"
#include "recorder/scan/tracer.h"
#include "support/proc.h"

#include <errno.h>

enum { STOP_PATIENCE_US = 5000000 };

static bool explain_refusal(const struct scan_target *target, GError **error)
{
    g_autofree char *status = proc_read("/proc/%d/status", target->proc_pid);
    g_autofree char *scope = proc_read("/proc/sys/kernel/yama/ptrace_scope");
    const char *remedy = "it has changed its user or is not dumpable, or a seccomp profile forbids "
                         "ptrace; start it with CAP_SYS_PTRACE (docker run --cap-add SYS_PTRACE)";
    if (proc_number(status, "TracerPid:") > 0)
        remedy = "a debugger is attached to it; detach that";
    else if (proc_number(scope, "") > 0)
        remedy = "Yama restricts ptrace; set the sysctl kernel.yama.ptrace_scope to 0";
    return fail_with(error, "the recorder may not pause it: %s, or scan without --pause", remedy);
}

static bool await_stop(struct threads *threads, const struct scan_target *target,
                       struct thread *thread, int64_t deadline_us)
{
    struct traced_thread traced;
    while (tracer_look(threads->tracer, thread->id, &traced)) {
        if (traced.state != TRACED_RUNNING) {
            g_array_append_vals(threads->registers, traced.words, traced.word_count);
            if (traced.word_count > 0)
                thread_place(thread, target, traced.stack_pointer, traced.counter);
            return true;
        }
        if (g_get_monotonic_time() >= deadline_us)
            break;
        g_usleep(100);
    }
    return false;
}

// Adds the threads that are new since the last call.
static bool seize_threads(struct threads *threads, const struct scan_target *target,
                          GHashTable *seen, GError **error)
{
    g_autoptr(Threads) listed = threads_look(target);
    for (guint i = 0; i < listed->all->len; i++) {
        struct thread thread = {g_array_index(listed->all, struct thread, i).id, .exact = true};
        if (!g_hash_table_add(seen, GINT_TO_POINTER(thread.id)))
            continue;
        struct proc_stat stat;
        int refusal = tracer_seize(threads->tracer, thread.id);
        if (refusal == 0) {
            g_array_append_val(threads->all, thread);
        } else if (refusal != ESRCH && proc_stat(thread.id, &stat) && !stat.exiting) {
            return explain_refusal(target, error);
        }
    }
    return true;
}

struct threads *threads_pause(const struct scan_target *target, GError **error)
{
    if (target->pid != target->proc_pid) {
        fail_with(error, "its /proc belongs to another pid namespace; scan without --pause");
        return NULL;
    }
    g_autoptr(Threads) threads = threads_new();
    threads->tracer = tracer_start();
    if (!threads->tracer) {
        fail_with(error, "the recorder cannot start a process to pause it; scan without --pause");
        return NULL;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int64_t deadline_us = g_get_monotonic_time() + STOP_PATIENCE_US;
    bool going_well = true;
    for (guint known = 0, done = 0; going_well;) {
        going_well = seize_threads(threads, target, seen, error);
        if (going_well && g_hash_table_size(seen) == known)
            return g_steal_pointer(&threads);
        known = g_hash_table_size(seen);
        for (; done < threads->all->len; done++) {
            struct thread *thread = &g_array_index(threads->all, struct thread, done);
            if (!await_stop(threads, target, thread, deadline_us) && going_well)
                going_well =
                    fail_with(error, "thread %d did not stop; scan without --pause", thread->id);
        }
    }
    threads_resume(threads);
    return NULL;
}

bool threads_resume(struct threads *threads)
{
    bool were_held = !threads->tracer || tracer_is_alive(threads->tracer);
    g_clear_pointer(&threads->tracer, tracer_end);
    return were_held;
}
