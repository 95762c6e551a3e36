// Reads /proc/PID/maps for the number of mappings, and for those of deleted files.
#include "recorder/kept/kept.h"
#include "recorder/probes/ending.h"
#include "recorder/probes/probes.h"
#include "support/proc.h"

#include <string.h>
#include <sys/sysmacros.h>

// Mappings seldom change unless the address space does, so otherwise it is read only now and then.
enum { LONGEST_REST_TICKS = 8 };

static void clear_mapping(void *mapping)
{
    g_free(((struct deleted_mapping *)mapping)->path);
}

// A file that is mapped for writing, and never had a name, is shared memory or scratch space.
static void take_line(struct kept *kept, char *line, GHashTable *named)
{
    struct deleted_mapping mapping = {.start = g_ascii_strtoull(line, &line, 16)};
    mapping.end = g_ascii_strtoull(line + (*line == '-'), &line, 16);
    const char *path = strchr(line, '/');
    if (!path || path - line < (int)strlen(" rwxs 0 0:0 0"))
        return;
    bool is_writable = line[2] == 'w';
    mapping.is_shared = line[4] == 's';
    g_ascii_strtoull(line + 5, &line, 16);
    unsigned major = (unsigned)g_ascii_strtoull(line, &line, 16);
    mapping.device = makedev(major, (unsigned)g_ascii_strtoull(line + 1, &line, 16));
    mapping.inode = g_ascii_strtoull(line, NULL, 10);
    size_t bytes = proc_deleted_path_bytes(path);
    if (is_writable && mapping.is_shared) {
        void *inode = GSIZE_TO_POINTER(mapping.inode);
        if (bytes && !(kept->named_mappings && g_hash_table_contains(kept->named_mappings, inode)))
            return;
        g_hash_table_add(named, inode);
    }
    mapping.path = bytes ? g_strndup(path, bytes) : NULL;
    if (mapping.path)
        g_array_append_val(kept->deleted_mappings, mapping);
}

void maps_observe(struct process *process)
{
    struct probe_state *probes = process->probes;
    struct kept *kept = probes->kept;
    bool has_deleted = kept->deleted_mappings && kept->deleted_mappings->len > 0;
    bool is_stale = probes->usage.address_space != kept->maps_bytes ||
                    process->tick >= kept->maps_tick + LONGEST_REST_TICKS;
    if (!(probes_at_exit(process) ? has_deleted : is_stale) ||
        !survey_begin(&kept->maps_survey, probes_moment(process)))
        return;
    g_autofree char *text = proc_read("/proc/%d/maps", process->proc_task);
    if (!text || !ending_is_far(process))
        return;
    g_clear_pointer(&kept->deleted_mappings, g_array_unref);
    kept->deleted_mappings = g_array_new(false, false, sizeof(struct deleted_mapping));
    g_array_set_clear_func(kept->deleted_mappings, clear_mapping);
    GHashTable *named = g_hash_table_new(NULL, NULL);
    int64_t count = 0;
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1, count++) {
        *end = '\0';
        take_line(kept, line, named);
    }
    g_clear_pointer(&kept->named_mappings, g_hash_table_unref);
    kept->named_mappings = named;
    kept->maps_tick = process->tick;
    kept->maps_bytes = probes->usage.address_space;
    int64_t most = kept_setting("vm/max_map_count");
    if (most > 0 && !probes_at_exit(process))
        probes->limits[RESOURCE_MAPPINGS] = (struct limit){"max_map_count", MIN(count, most), most};
    survey_end(&kept->maps_survey, process->observed_us, process->settings->tick_us);
}
