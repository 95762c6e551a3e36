// Deleted files that a process still has open or mapped, by the disk that they hold. Each counts
// once, under the stack that opened or mapped it.
#include "recorder/kept/kept.h"
#include "recorder/probes/probes.h"
#include "support/proc.h"
#include "support/regex.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { BLOCK_BYTES = 512 };

struct call {
    struct process *process;
    struct roll *roll;
    int64_t largest_bytes;
    char *largest; // A path in the file system of the largest.
};

static bool examine(const char *link, struct statx *status)
{
    return statx(AT_FDCWD, link, AT_STATX_DONT_SYNC,
                 STATX_TYPE | STATX_NLINK | STATX_INO | STATX_BLOCKS, status) == 0;
}

// One that has another name would hold its disk anyway.
static bool holds_disk(const struct statx *status)
{
    return S_ISREG(status->stx_mode) && status->stx_nlink == 0;
}

static uint64_t key_of(uint64_t device, uint64_t inode)
{
    return inode ^ device << 44;
}

// NULL if this file has already been seen in this round. `holder` may be NULL.
static struct roll_entry *answer(struct call *call, uint64_t key, const struct handle *holder)
{
    struct roll *roll = call->roll;
    const struct roll_entry *known =
        roll->entries ? g_hash_table_lookup(roll->entries, &key) : NULL;
    if (known && known->answered == roll->call)
        return NULL;
    struct roll_entry *entry = roll_answer(roll, key, 1);
    // /proc can be ahead of the ledger, so one with no stack waits for the next call.
    if (!entry->site && holder && holder->site->id < SITE_UNSEEN(0))
        entry->site = sites_twin(call->process->sites, holder->site, KIND_DELETED);
    return entry;
}

static void count(struct call *call, struct roll_entry *entry, int64_t bytes, const char *path,
                  const char *place)
{
    roll_count(call->roll, entry, bytes, path);
    if (call->largest && bytes <= call->largest_bytes)
        return;
    g_free(call->largest);
    call->largest = g_strdup(place);
    call->largest_bytes = bytes;
}

// Scratch space must be both written and read back.
static bool may_be_scratch(const struct process *process, int descriptor)
{
    g_autofree char *info = proc_read("/proc/%d/fdinfo/%d", process->proc_task, descriptor);
    const char *flags = info ? strstr(info, "flags:") : NULL;
    return !flags ||
           (g_ascii_strtoull(flags + strlen("flags:"), NULL, 8) & (O_ACCMODE | O_APPEND)) == O_RDWR;
}

// Only its name marks a log that was deleted before an attach, or in a process with no agent.
static bool is_called_a_log(const char *target)
{
    return regex_matches("[._/]log([.-][0-9.-]+)? \\(deleted\\)$", target);
}

static bool is_temporary(const struct process *process, int descriptor, const char *target,
                         const struct handle *handle)
{
    return !(handle && (handle->was_named || handle->flags & ROW_KEEPS_NAME)) &&
           !is_called_a_log(target) && may_be_scratch(process, descriptor);
}

static void take_descriptor(struct call *call, int descriptor, const char *target,
                            const struct handle *handle)
{
    size_t bytes = proc_deleted_path_bytes(target);
    if (!bytes || is_temporary(call->process, descriptor, target, handle))
        return;
    g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", call->process->proc_task, descriptor);
    struct statx status;
    if (!examine(link, &status) || !holds_disk(&status))
        return;
    uint64_t device = makedev(status.stx_dev_major, status.stx_dev_minor);
    struct roll_entry *entry = answer(call, key_of(device, status.stx_ino), handle);
    if (!entry)
        return;
    entry->descriptor = descriptor;
    g_autofree char *path = g_strndup(target, bytes);
    count(call, entry, (int64_t)status.stx_blocks * BLOCK_BYTES, path, link);
}

static void take_handle(void *key G_GNUC_UNUSED, void *value, void *context)
{
    struct call *call = context;
    struct handle *handle = value;
    if (!handle->label || !handle->label_is_from_proc)
        return;
    if (g_str_has_suffix(handle->label->text, PROC_DELETED_MARK))
        take_descriptor(call, handle->descriptor, handle->label->text, handle);
    else if (call->process->observed_us * 1000 - (int64_t)handle->born_ns >= LEDGER_NAMED_NS)
        handle->was_named = true;
}

// A log is often a daemon's standard output, which has no handle.
static void take_streams(struct call *call)
{
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        if (g_hash_table_contains(call->process->handles->descriptors, GINT_TO_POINTER(stream)))
            continue;
        g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", call->process->proc_task, stream);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (target)
            take_descriptor(call, stream, target, NULL);
    }
}

static GHashTable *mappings_by_start(const struct process *process)
{
    GHashTable *mappings = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < process->handles->grouped->len; i++) {
        const struct site *site = process->handles->grouped->pdata[i];
        for (GList *link = site->kind == KIND_MMAP ? site->handles->members.head : NULL; link;
             link = link->next)
            g_hash_table_insert(mappings, GSIZE_TO_POINTER(~((struct handle *)link->data)->key),
                                link->data);
    }
    return mappings;
}

// Only root may look at a mapped file. For others, the length of its mapping stands for its size.
// What the loader mapped is left out: an upgrade is no fault of the program's.
static void take_mappings(struct call *call, const GArray *mappings)
{
    g_autoptr(GHashTable) handles = mappings_by_start(call->process);
    pid_t task = call->process->proc_task;
    for (guint i = 0; i < mappings->len; i++) {
        const struct deleted_mapping *mapping = &g_array_index(mappings, struct deleted_mapping, i);
        const struct handle *handle =
            g_hash_table_lookup(handles, GSIZE_TO_POINTER(mapping->start));
        if (!handle && !mapping->is_shared)
            continue;
        g_autofree char *link =
            g_strdup_printf("/proc/%d/map_files/%lx-%lx", task, mapping->start, mapping->end);
        struct statx status;
        bool is_known = examine(link, &status);
        uint64_t device =
            is_known ? makedev(status.stx_dev_major, status.stx_dev_minor) : mapping->device;
        struct roll_entry *entry = !is_known || holds_disk(&status)
                                       ? answer(call, key_of(device, mapping->inode), handle)
                                       : NULL;
        if (!entry)
            continue;
        entry->descriptor = -1;
        g_autofree char *folder = g_path_get_dirname(mapping->path);
        g_autofree char *place = g_strdup_printf("/proc/%d/root%s", task, folder);
        count(call, entry,
              (int64_t)(is_known ? status.stx_blocks * BLOCK_BYTES : mapping->end - mapping->start),
              mapping->path, is_known ? link : place);
    }
}

// It goes by the labels that the survey of descriptors has just read.
void deleted_observe(struct process *process)
{
    struct kept *kept = process->probes->kept;
    struct call call = {process, &kept->deleted};
    if (process->probes->surveyed_us != process->observed_us ||
        (probes_at_exit(process) && roll_is_empty(call.roll)) || !roll_begin(call.roll))
        return;
    g_hash_table_foreach(process->handles->descriptors, take_handle, &call);
    take_streams(&call);
    if (kept->deleted_mappings && kept->deleted_mappings->len > 0)
        take_mappings(&call, kept->deleted_mappings);
    roll_end(call.roll);
    const struct limit *before = &process->probes->limits[RESOURCE_DISK];
    kept_set_limit(process, RESOURCE_DISK, "file system", roll_total(call.roll).bytes,
                   call.largest ? kept_room_at(call.largest) : before->maximum - before->used);
    g_free(call.largest);
}
