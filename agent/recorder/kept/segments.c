// The System V and POSIX shared memory that a process made and nobody has removed. It outlasts the
// process. Once it is marked for removal it goes with its last mapping, and counts only as that.
#include "recorder/kept/kept.h"
#include "recorder/probes/probes.h"
#include "support/proc.h"

#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>

// The columns of /proc/sysvipc/shm.
enum { KEY, ID, MODE, BYTES, CREATOR, CHANGED_AT = 13, COLUMN_COUNT };

static void call_system_v(struct process *process, struct roll *roll)
{
    g_autofree char *table = proc_read("/proc/sysvipc/shm");
    // An older one is from an earlier process with this pid.
    int64_t started_s = (process->started_us + process->clock_offset_us) / G_USEC_PER_SEC - 1;
    int64_t all = 0;
    int64_t own = 0;
    for (char *line = table; line && (line = strchr(line, '\n')) && *++line; all++) {
        int64_t columns[COLUMN_COUNT];
        for (int i = 0; i < COLUMN_COUNT; i++)
            columns[i] = g_ascii_strtoll(line, &line, i == MODE ? 8 : 10);
        if (columns[CREATOR] != process->proc_pid || (columns[MODE] & SHM_DEST) ||
            columns[CHANGED_AT] < started_s)
            continue;
        g_autofree char *label = g_strdup_printf("System V id %ld", columns[ID]);
        roll_count(roll, roll_answer(roll, (uint64_t)columns[ID], 1), columns[BYTES], label);
        own++;
    }
    kept_set_limit(process, RESOURCE_SEGMENTS, "kernel.shmmni", own,
                   kept_setting("kernel/shmmni") - all);
}

static const char *name_of(const struct roll_entry *entry)
{
    const char *name = entry->handle && entry->handle->label ? entry->handle->label->text
                                                             : entry->label ?: "";
    return name + strspn(name, "/");
}

// Through the process's own root while there is one, since a container has its own /dev/shm.
static void call_posix(struct process *process, struct roll *roll)
{
    g_autofree char *own_folder = g_strdup_printf("/proc/%d/root/dev/shm", process->proc_task);
    const char *folder =
        process_is_running(process) && access(own_folder, X_OK) == 0 ? own_folder : "/dev/shm";
    int64_t bytes = 0;
    GHashTableIter walk;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, roll->entries);
         g_hash_table_iter_next(&walk, NULL, &value);) {
        const struct roll_entry *entry = value;
        if (!(entry->key & LEDGER_NAMED_SEGMENT) || strchr(name_of(entry), '/'))
            continue;
        g_autofree char *path = g_build_filename(folder, name_of(entry), NULL);
        struct stat status;
        if (lstat(path, &status) != 0 || (status.st_ino | LEDGER_NAMED_SEGMENT) != entry->key)
            continue;
        roll_count(roll, roll_answer(roll, entry->key, 1), status.st_size, NULL);
        bytes += status.st_size;
    }
    kept_set_limit(process, RESOURCE_SHARED_MEMORY, "/dev/shm", bytes, kept_room_at(folder));
}

void segments_observe(struct process *process)
{
    struct roll *roll = &process->probes->kept->segments;
    if ((roll_is_empty(roll) && !process->probes->is_outside) || !roll_begin(roll))
        return;
    if (roll->entries)
        call_posix(process, roll);
    call_system_v(process, roll);
    roll_end(roll);
}
