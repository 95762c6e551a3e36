#include "commands/attach/resident.h"

#include "ledger/control.h"
#include "ledger/ledger.h"
#include "support/proc.h"

#include <fcntl.h>
#include <string.h>

// The line of the process's map for the start of a file whose path contains `name`, or NULL.
static char *find_mapping(pid_t pid, const char *name)
{
    g_autofree char *maps = proc_read("/proc/%d/maps", pid);
    char *rest = maps;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, name) && g_ascii_strtoull(proc_skip_fields(line, 2), NULL, 16) == 0)
            return g_strdup(line);
    return NULL;
}

char *resident_agent(pid_t pid)
{
    g_autofree char *line = find_mapping(pid, "/libtenure.so");
    return line ? g_strdup(strchr(line, '/')) : NULL;
}

// Returns the process's memory, positioned at its ledger's watch, or -1.
static int open_watch(pid_t pid, int mode, bool *has_ledger)
{
    g_autofree char *line = find_mapping(pid, "/memfd:" CONTROL_LEDGER_NAME);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    *has_ledger = line != NULL;
    int memory = line ? open(path, mode | O_CLOEXEC) : -1;
    if (memory >= 0)
        lseek(memory,
              (off_t)(g_ascii_strtoull(line, NULL, 16) + offsetof(struct ledger_header, watch)),
              SEEK_SET);
    return memory;
}

enum resident_state resident_state(pid_t pid)
{
    bool has_ledger = false;
    g_auto(Descriptor) memory = open_watch(pid, O_RDONLY, &has_ledger);
    uint32_t watch = 0;
    if (!has_ledger)
        return RESIDENT_NO_LEDGER;
    if (read(memory, &watch, sizeof watch) != sizeof watch || !watch_has_ended(watch))
        return RESIDENT_COUNTING;
    return watch == WATCH_LEAVE ? RESIDENT_LEAVING : RESIDENT_ABANDONED;
}

// An agent of an older version has something else in that place.
bool resident_order_leave(pid_t pid)
{
    bool has_ledger = false;
    g_auto(Descriptor) memory = open_watch(pid, O_RDWR, &has_ledger);
    off_t place = lseek(memory, 0, SEEK_CUR);
    uint32_t watch = 0;
    struct proc_stat recorder;
    return pread(memory, &watch, sizeof watch, place) == sizeof watch &&
           (watch_has_ended(watch) || (proc_stat((pid_t)watch, &recorder) &&
                                       g_str_equal(recorder.name, "tenure-recorder"))) &&
           pwrite(memory, &(uint32_t){WATCH_LEAVE}, sizeof watch, place) == sizeof watch;
}
