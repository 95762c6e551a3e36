#include "support/proc.h"

#include "arch/stops.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

char *proc_read(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

int64_t proc_number(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (g_str_has_prefix(line, key)) {
            char *end = NULL;
            int64_t number = strtoll(line + strlen(key), &end, 10);
            return end == line + strlen(key) ? -1 : number;
        }
    }
    return -1;
}

const char *proc_skip_fields(const char *line, unsigned count)
{
    for (; count > 0; count--) {
        line += strspn(line, " ");
        line += strcspn(line, " ");
    }
    return line + strspn(line, " ");
}

// Fields are numbered as in proc(5).
static int64_t stat_field(const char *state, unsigned number)
{
    return strtoll(proc_skip_fields(state, number - 3), NULL, 10);
}

// /proc shifts start times by the offset of the reader's time namespace.
static int64_t boot_offset_ticks(void)
{
    static int64_t ticks;
    static gsize known;
    if (g_once_init_enter(&known)) {
        g_autofree char *offsets = proc_read("/proc/self/timens_offsets");
        const char *line = offsets ? strstr(offsets, "boottime") : NULL;
        if (line)
            ticks = strtoll(proc_skip_fields(line, 1), NULL, 10) * sysconf(_SC_CLK_TCK);
        g_once_init_leave(&known, 1);
    }
    return ticks;
}

size_t proc_deleted_path_bytes(const char *path)
{
    static const char *const memory[] = {"/memfd:", "/SYSV", "/dev/zero ", "/[", "/anon_hugepage "};
    if (*path != '/' || !g_str_has_suffix(path, PROC_DELETED_MARK))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(memory); i++)
        if (g_str_has_prefix(path, memory[i]))
            return 0;
    return strlen(path) - strlen(PROC_DELETED_MARK);
}

bool proc_parse_sleep(const char *text, struct arch_sleep *sleep)
{
    if (!text || !g_ascii_isdigit(*text))
        return false;
    char *rest = NULL;
    sleep->call = strtoull(text, &rest, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(sleep->arguments); i++)
        sleep->arguments[i] = strtoull(rest, &rest, 0);
    sleep->stack_pointer = strtoull(rest, &rest, 0);
    sleep->counter = strtoull(rest, NULL, 0);
    return true;
}

bool proc_stat(pid_t pid, struct proc_stat *stat)
{
    enum { TASK_EXITING = 4 };
    g_autofree char *text = proc_read("/proc/%d/stat", pid);
    char *name = text ? strchr(text, '(') : NULL;
    char *name_end = name ? strrchr(name, ')') : NULL;
    if (!name_end || !name_end[1])
        return false;
    *name_end = '\0';
    const char *state = name_end + 2;
    *stat = (struct proc_stat){.state = *state,
                               .exiting = stat_field(state, 9) & TASK_EXITING,
                               .parent = (pid_t)stat_field(state, 4),
                               .threads = stat_field(state, 20),
                               .start_time = stat_field(state, 22) - boot_offset_ticks(),
                               .exit_status = (int)stat_field(state, 52)};
    g_strlcpy(stat->name, name + 1, sizeof stat->name);
    return true;
}

GArray *proc_list(void)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_ascii_isdigit(*name))
            g_array_append_vals(pids, &(pid_t){(pid_t)proc_number(name, "")}, 1);
    return pids;
}

bool proc_alive(pid_t pid, int64_t start_time)
{
    struct proc_stat stat;
    if (!proc_stat(pid, &stat) || (start_time >= 0 && stat.start_time != start_time))
        return false;
    // A main thread that has ended is a zombie while the others run on.
    return (stat.state != 'Z' && stat.state != 'X') || stat.threads > 1;
}

pid_t proc_listed_pid(pid_t pid)
{
    static pid_t own;
    if (!own) {
        g_autofree char *self = g_file_read_link("/proc/self", NULL);
        own = (pid_t)proc_number(self, "");
    }
    if (own == getpid())
        return pid;
    g_auto(Descriptor) pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    g_autofree char *details = proc_read("/proc/self/fdinfo/%d", pidfd);
    return (pid_t)proc_number(details, "Pid:");
}

const char *proc_boot_id(void)
{
    static char *id;
    if (!id)
        id = proc_read("/proc/sys/kernel/random/boot_id");
    return id ? g_strchomp(id) : "";
}
