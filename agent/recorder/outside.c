#include "recorder/outside.h"

#include "recorder/admission.h"
#include "recorder/detaching.h"
#include "recorder/kept/kept.h"
#include "recorder/lifecycle.h"
#include "recorder/probes/probes.h"
#include "recorder/stragglers.h"
#include "support/executable.h"
#include "support/proc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static int open_entry(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

// NULL if it has an agent or may yet get one. The loader itself is static, and can be run.
static const char *find_obstacle(struct recorder *recorder, pid_t pid)
{
    struct executable file = executable_of(pid);
    bool was_attached = file.is_go && pid == recorder->run.command &&
                        !stragglers_know_of(pid, recorder->run.address.name);
    if (!file.is_static && !file.is_32_bit && !was_attached)
        return NULL;
    g_autofree char *maps = proc_read("/proc/%d/maps", pid);
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *path = g_file_read_link(link, NULL);
    if (!maps || !path || strstr(maps, CONTROL_LEDGER_NAME) ||
        (!file.is_32_bit && g_pattern_match_simple("*/ld-*.so*", path)))
        return NULL;
    if (file.is_static)
        return "it is statically linked, so nothing can be preloaded";
    return file.is_32_bit ? "it is a 32-bit program"
                          : "no agent is loaded into a running Go program";
}

static int empty_ledger(void)
{
    int ledger = memfd_create(CONTROL_LEDGER_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(ledger, control_ledger_bytes()) == 0)
        fcntl(ledger, F_ADD_SEALS, F_SEAL_SHRINK);
    return ledger;
}

// For g_strfreev: the texts in a file of /proc that ends each with a NUL.
static char **read_texts(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autofree char *text = NULL;
    gsize bytes = 0;
    g_file_get_contents(path, &text, &bytes, NULL);
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    for (gsize at = 0; at < bytes; at += strlen(text + at) + 1)
        g_strv_builder_add(texts, text + at);
    return g_strv_builder_end(texts);
}

// What a hello would have said. The environment of one that was attached to is not meant for this.
static void read_strings(struct process *process)
{
    g_auto(GStrv) arguments = read_texts(process->proc_pid, "cmdline");
    g_auto(GStrv) environment = read_texts(process->proc_pid, "environ");
    if (stragglers_know_of(process->proc_pid, process->run->address.name))
        settings_read_environment(process->settings, environment, NULL);
    process->command = admission_command(process, arguments, g_environ_getenv(environment, "PWD"));
}

static struct process *find_running(const struct recorder *recorder, pid_t listed)
{
    for (guint i = 0; i < recorder->run.processes->len; i++) {
        struct process *process = recorder->run.processes->pdata[i];
        if (process->proc_pid == listed && !lifecycle_check_end(process))
            return process;
    }
    return NULL;
}

static bool is_detached(const struct process *process, pid_t listed, int64_t start_time)
{
    return process->outcome.state == PROCESS_DETACHED && process->proc_pid == listed &&
           process->start_time == start_time;
}

static bool was_let_go(const struct recorder *recorder, pid_t listed, int64_t start_time)
{
    for (guint i = 0; i < recorder->run.processes->len; i++)
        if (is_detached(recorder->run.processes->pdata[i], listed, start_time))
            return true;
    for (const GList *link = recorder->retired.head; link; link = link->next)
        if (is_detached(link->data, listed, start_time))
            return true;
    return false;
}

bool outside_watch(struct recorder *recorder, pid_t listed, struct process *parent)
{
    const struct process *known = find_running(recorder, listed);
    if (known)
        return known->probes->is_outside;
    // Where /proc is another namespace's, its pids mean nothing to the kernel's other calls.
    const char *obstacle =
        proc_listed_pid(getpid()) == getpid() ? find_obstacle(recorder, listed) : NULL;
    struct proc_stat stat;
    if (!obstacle || !proc_stat(listed, &stat) || was_let_go(recorder, listed, stat.start_time))
        return false;
    bool is_command = listed == recorder->run.command && !recorder->command_registered;
    struct process *process = lifecycle_begin(
        &recorder->run, listed, is_command ? recorder->run.started_us : g_get_monotonic_time());
    process->start_time = stat.start_time;
    process->pidfd = (int)syscall(SYS_pidfd_open, listed, 0);
    process->executable = open_entry(listed, "exe");
    process->pagemap = open_entry(listed, "pagemap");
    process->heap_unseen = process->probes->is_outside = true;
    read_strings(process);
    if (!lifecycle_attach_ledger(process, empty_ledger())) {
        lifecycle_retire(process);
        process_unref(process);
        return false;
    }
    process->parent = parent ? process_ref(parent) : NULL;
    detaching_plan(process);
    admission_enrol(process);
    process->due_us = g_get_monotonic_time();
    g_autofree char *name = g_path_get_basename(process->program);
    process_warn(
        process, true,
        "%s is watched from outside, as %s: its descriptors, sockets, threads and resident "
        "memory are seen, but no heap and no stacks",
        name, obstacle);
    return true;
}

void outside_review(struct recorder *recorder)
{
    if (!recorder->command_registered && !recorder->address_file)
        outside_watch(recorder, proc_listed_pid(recorder->run.command), NULL);
    for (guint i = 0; i < recorder->run.processes->len; i++) {
        struct process *process = recorder->run.processes->pdata[i];
        GArray *children = process->probes->kept->strange_children;
        for (guint j = 0; j < children->len; j++)
            outside_watch(recorder, g_array_index(children, pid_t, j), process);
        g_array_set_size(children, 0);
    }
}

void outside_watch_stragglers(struct recorder *recorder)
{
    pid_t listed = 0;
    for (unsigned i = 0; (listed = stragglers_at(recorder->stragglers, i)); i++)
        outside_watch(recorder, listed, NULL);
}
