// The agent gives up a row before it closes the descriptor. So if a row stands unchanged after
// /proc has been read, what /proc said is about that row's descriptor.
#include "recorder/probes/ending.h"
#include "recorder/probes/leisure.h"
#include "recorder/probes/probes.h"
#include "support/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

// Stand-ins for the inodes that a link's target does not show.
enum { INODE_OF_PATH = 1, INODE_ANONYMOUS };

// NULL, with ENOENT if the descriptor is not open.
static char *read_target(int folder, int descriptor)
{
    char name[16];
    char target[PATH_MAX];
    g_snprintf(name, sizeof name, "%d", descriptor);
    ssize_t bytes = readlinkat(folder, name, target, sizeof target);
    return bytes < 0 ? NULL : g_strndup(target, bytes);
}

static enum kind kind_of(const char *target)
{
    return g_str_has_prefix(target, "socket:") ? KIND_SOCKET : KIND_FILE;
}

static uint64_t inode_of(const char *target)
{
    if (*target == '/')
        return INODE_OF_PATH;
    const char *bracket = strchr(target, '[');
    uint64_t inode = bracket ? strtoull(bracket + 1, NULL, 10) : 0;
    return inode ? inode : INODE_ANONYMOUS;
}

// "pipe:[81]" is a pipe, and "anon_inode:[eventfd]" an eventfd.
static char *label_of(const char *target)
{
    if (*target == '/')
        return g_utf8_make_valid(target, -1);
    if (g_str_has_prefix(target, "anon_inode:"))
        target += strlen("anon_inode:") + (target[strlen("anon_inode:")] == '[');
    return g_utf8_make_valid(target, (gssize)strcspn(target, ":]"));
}

static bool row_stands(const struct process *process, const struct handle *handle)
{
    return !handle->slot || reader_row_unchanged(process->reader, handle->slot, handle->sequence);
}

// False if the handle's descriptor is now something else.
static bool take_target(struct handle *handle, const char *target)
{
    if (handle->inode && handle->inode != inode_of(target))
        return false;
    handle->inode = inode_of(target);
    if (*target == '/' || !handle->label) {
        g_autofree char *label = label_of(target);
        handle_set_label(handle, label);
        handle->label_is_from_proc = true;
    }
    return true;
}

// Adds the handle to `closed` if it is gone.
static void check_handle(struct process *process, int folder, struct handle *handle,
                         GPtrArray *closed)
{
    g_autofree char *target = read_target(folder, handle->descriptor);
    if ((target || errno == ENOENT) && row_stands(process, handle) &&
        (!target || !take_target(handle, target)))
        g_ptr_array_add(closed, handle);
}

static bool parent_holds(const struct process *process, int descriptor, const char *target)
{
    struct proc_stat stat;
    if (!proc_stat(process->proc_pid, &stat))
        return false;
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", stat.parent, descriptor);
    g_autofree char *found = g_file_read_link(link, NULL);
    return g_strcmp0(found, target) == 0;
}

static bool is_detaching(const struct process *process)
{
    return process->detach_us && process->detach_us <= process->observed_us;
}

// A descriptor may simply be newer than this observation, so it must be found twice. At an exit
// there is no second time. A socket that is new then may be the agent's own, which stays open for
// as many ticks as the exit is held.
static void check_stranger(struct process *process, int folder, int descriptor,
                           GHashTable *strangers)
{
    void *key = GINT_TO_POINTER(descriptor);
    g_autofree char *target = read_target(folder, descriptor);
    if (!target)
        return;
    bool known = process->probes->strangers &&
                 g_strcmp0(g_hash_table_lookup(process->probes->strangers, key), target) == 0;
    // Read afresh, as the exit may have begun since this observation did.
    bool exiting = reader_status(process->reader).ending == ENDING_EXIT;
    if (!known && exiting && kind_of(target) == KIND_SOCKET)
        return;
    bool is_only_look = is_detaching(process) && process->probes->surveys_done == 0;
    if (!known && !probes_at_exit(process) && !is_only_look) {
        g_hash_table_insert(strangers, key, g_steal_pointer(&target));
        return;
    }
    bool inherited =
        process->probes->surveys_done == known && parent_holds(process, descriptor, target);
    int64_t born_us = inherited ? process->started_us
                      : known   ? process->probes->surveyed_us
                                : process->observed_us;
    take_target(handles_add_unseen(process->handles, kind_of(target), descriptor, born_us * 1000,
                                   inherited),
                target);
}

static void find_strangers(struct process *process, DIR *folder)
{
    GHashTable *strangers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    process->probes->standard_streams = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name == '.' ||
            g_hash_table_contains(process->handles->descriptors, GINT_TO_POINTER(descriptor)))
            continue;
        if (descriptor <= STDERR_FILENO)
            process->probes->standard_streams++;
        else
            check_stranger(process, dirfd(folder), descriptor, strangers);
    }
    g_clear_pointer(&process->probes->strangers, g_hash_table_unref);
    process->probes->strangers = strangers;
    process->probes->surveyed_us = process->observed_us;
    process->probes->surveys_done++;
}

// Root may list the folder and yet lack the right to read its links.
static DIR *open_descriptors(struct process *process)
{
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", process->proc_task);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", process->proc_task);
    char first = 0;
    DIR *folder = readlink(program, &first, 1) > 0 ? opendir(path) : NULL;
    process->probes->descriptors_are_hidden = !folder && errno == EACCES;
    if (process->probes->descriptors_are_hidden && process->sites->totals[KIND_SOCKET].live > 0 &&
        ending_is_far(process))
        process_warn(process, false,
                     "The recorder may not read this process's descriptors in /proc, so the states "
                     "of its sockets are unknown; give it CAP_SYS_PTRACE, or start the program as "
                     "the user that it runs as");
    return folder;
}

void descriptors_reconcile(struct process *process)
{
    struct handle_table *table = process->handles;
    struct survey *survey = &process->probes->descriptor_survey;
    bool surveying = is_detaching(process) ? survey_begin(survey, INT64_MAX)
                                           : !survey_can_wait(survey, process) &&
                                                 survey_begin(survey, probes_moment(process));
    if (!surveying && table->arrivals->len == 0)
        return;

    DIR *folder = open_descriptors(process);
    if (!folder)
        return;

    g_autoptr(GPtrArray) closed = g_ptr_array_new();
    if (surveying) {
        GHashTableIter walk;
        void *handle = NULL;
        for (g_hash_table_iter_init(&walk, table->descriptors);
             g_hash_table_iter_next(&walk, NULL, &handle);)
            check_handle(process, dirfd(folder), handle, closed);
    }
    for (guint i = 0; !surveying && i < table->arrivals->len; i++)
        if (((struct handle *)table->arrivals->pdata[i])->descriptor >= 0)
            check_handle(process, dirfd(folder), table->arrivals->pdata[i], closed);
    if (closed->len > 0 && ending_is_far(process))
        for (guint i = 0; i < closed->len; i++)
            handles_drop(table, closed->pdata[i]);

    if (surveying) {
        find_strangers(process, folder);
        survey_end(survey, process->observed_us, process->settings->tick_us);
    }
    closedir(folder);
}
