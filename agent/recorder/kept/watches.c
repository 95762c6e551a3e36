// inotify watches, as /proc/PID/fdinfo lists them. So one that the kernel has dropped, because its
// file went or it was for one event, is not counted.
#include "recorder/kept/kept.h"
#include "recorder/probes/probes.h"
#include "support/proc.h"

#include <linux/kcmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

// Linux allows a user 128 by default.
enum { MOST_COMPARED = 128 };

static int compare_ages(const void *left, const void *right)
{
    const struct handle *a = *(struct handle *const *)left;
    const struct handle *b = *(struct handle *const *)right;
    return (a->born_ns > b->born_ns) - (a->born_ns < b->born_ns) ?: a->descriptor - b->descriptor;
}

static void add_if_inotify(void *key G_GNUC_UNUSED, void *value, void *instances)
{
    const struct handle *handle = value;
    if (handle->label && g_str_equal(handle->label->text, "inotify"))
        g_ptr_array_add(instances, value);
}

static bool is_copy(const struct process *process, const GPtrArray *instances, guint index)
{
    const struct handle *handle = instances->pdata[index];
    for (guint i = 0; i < MIN(index, MOST_COMPARED); i++)
        if (syscall(SYS_kcmp, process->pid, process->pid, KCMP_FILE, handle->descriptor,
                    ((struct handle *)instances->pdata[i])->descriptor) == 0)
            return true;
    return false;
}

// What a forked child finds in an instance of its parent's is the parent's, unless it added it.
static bool read_instance(struct process *process, const struct handle *instance)
{
    static const char start[] = "inotify wd:";
    struct roll *roll = &process->probes->kept->watches;
    g_autofree char *text =
        proc_read("/proc/%d/fdinfo/%d", process->proc_task, instance->descriptor);
    for (char *line = text; line && (line = strstr(line, start));) {
        int watch = (int)strtol(line + strlen(start), &line, 16);
        uint64_t inode = g_str_has_prefix(line, " ino:") ? strtoull(line + 5, NULL, 16) : 0;
        struct roll_entry *entry =
            roll_answer(roll, ledger_watch_key(instance->descriptor, watch), inode + 1);
        entry->descriptor = instance->descriptor;
        if (entry->site || !(instance->flags & ROW_INHERITED))
            roll_count(roll, entry, 0, NULL);
    }
    return text != NULL;
}

void watches_observe(struct process *process)
{
    struct roll *roll = &process->probes->kept->watches;
    bool was_surveyed = process->probes->surveyed_us == process->observed_us;
    if ((roll_is_empty(roll) && !was_surveyed) || !roll_begin(roll))
        return;
    g_autoptr(GPtrArray) instances = g_ptr_array_new();
    g_hash_table_foreach(process->handles->descriptors, add_if_inotify, instances);
    g_ptr_array_sort(instances, compare_ages);
    for (guint i = 0; i < instances->len; i++)
        if (!is_copy(process, instances, i) && !read_instance(process, instances->pdata[i]) &&
            process->probes->descriptors_are_hidden)
            process_warn(process, true,
                         "The recorder may not read this process's inotify watches in /proc; give "
                         "it CAP_SYS_PTRACE, or start the program as the user that it runs as");
    roll_end(roll);
    if (instances->len == 0 && !process->probes->limits[RESOURCE_WATCHES].source)
        return;
    int64_t used = roll_total(roll).live;
    int64_t most = kept_setting("fs/inotify/max_user_watches");
    kept_set_limit(process, RESOURCE_WATCHES, "max_user_watches", used, most - used);
}
