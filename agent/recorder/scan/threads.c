#include "recorder/scan/threads.h"

#include "arch/stops.h"
#include "ledger/parked.h"
#include "support/proc.h"

#include <stdlib.h>
#include <string.h>

// A function that calls no other may use the red zone below the stack pointer. Those that make
// libc's system calls keep no pointer there, but a block that was just lost has often left one.
void thread_place(struct thread *thread, const struct scan_target *target, uint64_t stack_pointer,
                  uint64_t counter)
{
    const struct range *code = ranges_find(target->claims, counter);
    bool in_libc = code && GPOINTER_TO_INT(code->value) == AREA_LIBC_GLOBALS;
    thread->stack = stack_pointer - (in_libc ? 0 : ARCH_RED_ZONE_BYTES);
}

// The file takes the right to ptrace; without it, the whole stack is a root.
static void read_system_call(struct threads *threads, const struct scan_target *target,
                             struct thread *thread)
{
    g_autofree char *call = proc_read("/proc/%d/task/%d/syscall", target->proc_pid, thread->id);
    struct arch_sleep sleep;
    if (!proc_parse_sleep(call, &sleep))
        return;
    g_array_append_vals(threads->registers, sleep.arguments, G_N_ELEMENTS(sleep.arguments));
    g_array_append_val(threads->registers, sleep.stack_pointer);
    thread_place(thread, target, sleep.stack_pointer, sleep.counter);
}

static struct thread exiting_thread(struct threads *threads, const struct scan_target *target,
                                    pid_t id)
{
    const struct ledger_layout *layout = &target->layout;
    g_array_append_vals(threads->registers, layout->exit_registers, LEDGER_EXIT_REGISTERS);
    return (struct thread){id, .asleep = true, .exact = true, .stack = layout->exit_stack};
}

// By their own ids. The list is the program's to damage.
static GHashTable *read_parked(const struct scan_target *target)
{
    GHashTable *all = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct parked_thread parked = {target->mode == SCAN_EXIT ? target->layout.parked_threads : 0};
    while (
        parked.next &&
        pread(target->memory, &parked, sizeof parked, (off_t)parked.next) == sizeof parked &&
        g_hash_table_insert(all, GINT_TO_POINTER(parked.id), g_memdup2(&parked, sizeof parked))) {
    }
    return all;
}

static struct thread parked_thread(struct threads *threads, const struct scan_target *target,
                                   pid_t id, const struct parked_thread *parked)
{
    uint64_t vectors[ARCH_MAX_VECTOR_BYTES / sizeof(uint64_t)];
    ssize_t bytes =
        pread(target->memory, vectors, MIN(parked->machine.vector_bytes, sizeof vectors),
              (off_t)parked->machine.vectors);
    g_array_append_vals(threads->registers, vectors, MAX(bytes, 0) / sizeof(uint64_t));
    g_array_append_vals(threads->registers, parked->machine.registers, ARCH_REGISTERS);
    struct thread thread = {id, .asleep = true, .exact = true};
    thread_place(&thread, target, parked->machine.stack_pointer, parked->machine.counter);
    return thread;
}

// The last of the numbers is the one in its own namespace.
static pid_t own_id(const char *status, pid_t listed)
{
    const char *line = strstr(status, "\nNSpid:");
    const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;
    return tab ? (pid_t)strtol(tab, NULL, 10) : listed;
}

static void add_thread(struct threads *threads, const struct scan_target *target, pid_t id,
                       GHashTable *all_parked)
{
    g_autofree char *status = proc_read("/proc/%d/task/%d/status", target->proc_pid, id);
    if (!status || strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX"))
        return;
    struct thread thread = {id, .asleep = !strstr(status, "\nState:\tR"),
                            .switches = proc_number(status, "voluntary_ctxt_switches:") +
                                        proc_number(status, "nonvoluntary_ctxt_switches:")};
    pid_t own = own_id(status, id);
    const struct parked_thread *parked = g_hash_table_lookup(all_parked, GINT_TO_POINTER(own));
    if (target->mode == SCAN_EXIT && own == target->layout.exit_thread)
        thread = exiting_thread(threads, target, id);
    else if (parked)
        thread = parked_thread(threads, target, id, parked);
    else if (target->mode != SCAN_PAUSED)
        read_system_call(threads, target, &thread);
    g_array_append_val(threads->all, thread);
}

static int compare_ids(const void *left, const void *right)
{
    return ((const struct thread *)left)->id - ((const struct thread *)right)->id;
}

struct threads *threads_new(void)
{
    struct threads *threads = g_new(struct threads, 1);
    *threads = (struct threads){g_array_new(false, false, sizeof(struct thread)),
                                g_array_new(false, false, sizeof(uint64_t))};
    return threads;
}

struct threads *threads_look(const struct scan_target *target)
{
    struct threads *threads = threads_new();
    if (target->mode == SCAN_EXIT && target->single_threaded) {
        struct thread only = exiting_thread(threads, target, target->proc_pid);
        g_array_append_val(threads->all, only);
        return threads;
    }
    g_autofree char *path = g_strdup_printf("/proc/%d/task", target->proc_pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_autoptr(GHashTable) parked = read_parked(target);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        add_thread(threads, target, (pid_t)proc_number(name, ""), parked);
    // Where /proc hides the process, it still has a thread, which may be doing anything.
    if (threads->all->len == 0)
        g_array_append_vals(threads->all, &(struct thread){target->proc_pid}, 1);
    g_array_sort(threads->all, compare_ids);
    return threads;
}

void threads_free(struct threads *threads)
{
    g_array_unref(threads->all);
    g_array_unref(threads->registers);
    g_free(threads);
}

static bool slept_between(const struct thread *thread, const GArray *other_look)
{
    const struct thread *then =
        bsearch(thread, other_look->data, other_look->len, sizeof *thread, compare_ids);
    return then && then->asleep && thread->asleep && then->switches == thread->switches;
}

unsigned threads_count_active(struct threads *before, const struct threads *after)
{
    unsigned idle = 0;
    for (guint i = 0; i < before->all->len; i++) {
        struct thread *thread = &g_array_index(before->all, struct thread, i);
        thread->idle = slept_between(thread, after->all);
        idle += thread->idle;
    }
    return MAX(before->all->len, after->all->len) - idle;
}
