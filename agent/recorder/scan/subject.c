#include "recorder/scan/subject.h"

#include "recorder/scan/space.h"
#include "recorder/store/modules.h"

#include <fcntl.h>
#include <string.h>

// Static TLS lies below a thread's control block. Its true size only the loader knows.
enum { TLS_BYTES_BELOW = 64 << 10, TLS_BYTES_ABOVE = 2048 };

static bool is_named(const struct module *module, const char *prefix)
{
    const char *slash = strrchr(module->path, '/');
    return g_str_has_prefix(slash ? slash + 1 : module->path, prefix);
}

static enum area_kind kind_of_module(const struct module *module)
{
    if (is_named(module, "libjemalloc") || is_named(module, "libtcmalloc") ||
        is_named(module, "libmimalloc"))
        return AREA_ALLOCATOR;
    if (is_named(module, "libtenure"))
        return AREA_AGENT_GLOBALS;
    return is_named(module, "libc.so") ? AREA_LIBC_GLOBALS : AREA_GLOBALS;
}

bool subject_has_other_allocator(const struct process *process)
{
    for (guint i = 0; i < process->placements->len; i++)
        if (kind_of_module(g_array_index(process->placements, struct placement, i).module) ==
            AREA_ALLOCATOR)
            return true;
    return false;
}

static void claim(struct subject *subject, uint64_t start, uint64_t end, enum area_kind kind)
{
    ranges_add(subject->claims, page_floor(start), page_ceiling(end), GINT_TO_POINTER(kind));
}

static void claim_mappings(struct subject *subject, const struct process *process)
{
    const GPtrArray *sites = process->handles->grouped;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        for (GList *link = site->kind == KIND_MMAP ? site->handles->members.head : NULL; link;
             link = link->next) {
            const struct handle *mapping = link->data;
            claim(subject, ~mapping->key, ~mapping->key + mapping->bytes, AREA_MAPPING);
        }
    }
}

// A process that is not dumpable cannot open these files itself, but root can.
static int own_descriptor(const struct process *process, int given, const char *name)
{
    if (given >= 0)
        return fcntl(given, F_DUPFD_CLOEXEC, 0);
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", process->proc_pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

void subject_init(struct subject *subject, struct process *process)
{
    holdings_fetch(process);
    *subject =
        (struct subject){.pid = process->pid,
                         .proc_pid = process->proc_pid,
                         .memory = own_descriptor(process, process->memory, "mem"),
                         .maps = own_descriptor(process, process->maps, "maps"),
                         .pagemap = own_descriptor(process, process->pagemap, "pagemap"),
                         .claims = ranges_new(),
                         .has_uncounted_heap = process->forked || process_was_attached(process),
                         .other_allocator = subject_has_other_allocator(process)};
    struct ledger_layout *layout = &subject->layout;
    reader_layout(process->reader, layout);
    for (guint i = 0; i < process->placements->len; i++) {
        const struct placement *placed = &g_array_index(process->placements, struct placement, i);
        claim(subject, placed->start, placed->end, kind_of_module(placed->module));
    }
    for (uint32_t i = 0; i < layout->region_count; i++)
        claim(subject, layout->regions[i].start, layout->regions[i].end, AREA_TENURE);
    claim_mappings(subject, process);
    uint64_t tls = page_floor(layout->first_thread - TLS_BYTES_BELOW);
    for (guint i = 0; i < subject->claims->len; i++) {
        uint64_t end = g_array_index(subject->claims, struct range, i).end;
        tls = end <= layout->first_thread ? MAX(tls, end) : tls;
    }
    claim(subject, tls, layout->first_thread + TLS_BYTES_ABOVE, AREA_TLS);
    ranges_sort(subject->claims);
}

// NULL for a frame that lies in no file.
static const struct module *module_of(const struct process *process,
                                      const struct site_definition *site, unsigned depth,
                                      struct frame_definition *frame)
{
    bool found = depth < site->depth && site->frames[depth] != LEDGER_FRAME_GENERATED &&
                 reader_frame(process->reader, site->frames[depth], frame) &&
                 frame->module < process->modules->len;
    return found ? process->modules->pdata[frame->module] : NULL;
}

void subject_find_runtime_sites(struct subject *subject, struct process *process)
{
    subject->runtime_sites = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 0; (id = reader_next_site(process->reader, id));) {
        struct site_definition site;
        struct frame_definition frame;
        const struct module *module =
            reader_site(process->reader, id, &site) ? module_of(process, &site, 0, &frame) : NULL;
        if (module && (is_named(module, "ld-linux") || kind_of_module(module) == AREA_ALLOCATOR))
            g_hash_table_add(subject->runtime_sites, GUINT_TO_POINTER(id));
    }
}

void subject_clear(struct subject *subject)
{
    if (!subject->claims)
        return;
    close(subject->memory);
    close(subject->maps);
    close(subject->pagemap);
    g_clear_pointer(&subject->claims, g_array_unref);
    g_clear_pointer(&subject->runtime_sites, g_hash_table_unref);
}
