#include "recorder/scan/target.h"

#include "ledger/plan.h"
#include "recorder/probes/probes.h"
#include "recorder/scan/space.h"
#include "recorder/symbols/modules.h"

#include <fcntl.h>
#include <string.h>

// Static TLS lies next to a thread's control block. Its true size only the loader knows.
enum { TLS_BYTES = 64 << 10, CONTROL_BLOCK_BYTES = 2048 };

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

bool target_has_other_allocator(const struct process *process)
{
    for (guint i = 0; i < process->loaded->placements->len; i++)
        if (kind_of_module(
                g_array_index(process->loaded->placements, struct placement, i).module) ==
            AREA_ALLOCATOR)
            return true;
    return reader_status(process->reader).linked_in & PLAN_ALLOCATOR_COUNTED;
}

static void claim(struct scan_target *target, uint64_t start, uint64_t end, enum area_kind kind)
{
    ranges_add(target->claims, page_floor(start), page_ceiling(end), GINT_TO_POINTER(kind));
}

static void claim_mappings(struct scan_target *target, const struct process *process)
{
    const GPtrArray *sites = process->handles->grouped;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        for (GList *link = site->kind == KIND_MMAP ? site->handles->members.head : NULL; link;
             link = link->next) {
            const struct handle *mapping = link->data;
            claim(target, ~mapping->key, ~mapping->key + mapping->bytes, AREA_MAPPING);
        }
    }
}

static void claim_tls(struct scan_target *target)
{
    uint64_t thread = target->layout.first_thread;
    uint64_t start = page_floor(thread - (ARCH_TLS_IS_ABOVE ? 0 : TLS_BYTES));
    uint64_t end = thread + CONTROL_BLOCK_BYTES + (ARCH_TLS_IS_ABOVE ? TLS_BYTES : 0);
    for (guint i = 0; i < target->claims->len; i++) {
        const struct range *other = &g_array_index(target->claims, struct range, i);
        if (other->end <= thread)
            start = MAX(start, other->end);
        else if (other->start >= thread + CONTROL_BLOCK_BYTES)
            end = MIN(end, other->start);
    }
    claim(target, start, end, AREA_TLS);
}

// A process that is not dumpable cannot open these files itself, but root can.
static int own_descriptor(const struct process *process, int given, const char *name)
{
    if (given >= 0)
        return fcntl(given, F_DUPFD_CLOEXEC, 0);
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", process->proc_pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

void target_init(struct scan_target *target, struct process *process)
{
    holdings_fetch(process);
    *target = (struct scan_target){.pid = process->pid,
                                   .proc_pid = process->proc_pid,
                                   .memory = own_descriptor(process, process->memory, "mem"),
                                   .maps = own_descriptor(process, process->maps, "maps"),
                                   .pagemap = own_descriptor(process, process->pagemap, "pagemap"),
                                   .claims = ranges_new(),
                                   .has_uncounted_heap = process->forked ||
                                                         process_was_attached(process) ||
                                                         runtimes_hide_mappings(process),
                                   .other_allocator = target_has_other_allocator(process)};
    struct ledger_layout *layout = &target->layout;
    reader_layout(process->reader, layout);
    for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
        target->runtimes[id] = reader_runtime(process->reader, id);
    for (guint i = 0; i < process->loaded->placements->len; i++) {
        const struct placement *placed =
            &g_array_index(process->loaded->placements, struct placement, i);
        claim(target, placed->start, placed->end, kind_of_module(placed->module));
    }
    for (uint32_t i = 0; i < layout->region_count; i++)
        claim(target, layout->regions[i].start, layout->regions[i].end, AREA_TENURE);
    claim_mappings(target, process);
    claim_tls(target);
    ranges_sort(target->claims);
}

// NULL for a frame that lies in no file.
static const struct module *module_of(const struct process *process,
                                      const struct site_definition *site, unsigned depth,
                                      struct frame_definition *frame)
{
    bool found = depth < site->depth && site->frames[depth] != LEDGER_FRAME_GENERATED &&
                 reader_frame(process->reader, site->frames[depth], frame) &&
                 frame->module < process->loaded->by_id->len;
    return found ? process->loaded->by_id->pdata[frame->module] : NULL;
}

void target_find_runtime_sites(struct scan_target *target, struct process *process)
{
    target->runtime_sites = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 0; (id = reader_next_site(process->reader, id));) {
        struct site_definition site;
        struct frame_definition frame;
        const struct module *module =
            reader_site(process->reader, id, &site) ? module_of(process, &site, 0, &frame) : NULL;
        if (module && (is_named(module, "ld-linux") || kind_of_module(module) == AREA_ALLOCATOR ||
                       site.flags & SITE_IN_ALLOCATOR))
            g_hash_table_add(target->runtime_sites, GUINT_TO_POINTER(id));
    }
}

bool target_is_librarys_site(const struct process *process, uint32_t id, const char *library)
{
    enum { SHALLOW = 4 };
    struct site_definition site;
    unsigned first = UINT_MAX;
    unsigned within = 0;
    if (!reader_site(process->reader, id, &site))
        return false;
    for (unsigned depth = 0; depth < site.depth; depth++) {
        struct frame_definition frame = {.module = UINT32_MAX};
        const struct module *module = module_of(process, &site, depth, &frame);
        if (frame.module == 0)
            return false;
        if (module && is_named(module, library)) {
            first = MIN(first, depth);
            within += depth == first + within;
        }
    }
    return within > SHALLOW;
}

void target_clear(struct scan_target *target)
{
    if (!target->claims)
        return;
    close(target->memory);
    close(target->maps);
    close(target->pagemap);
    g_clear_pointer(&target->claims, g_array_unref);
    g_clear_pointer(&target->runtime_sites, g_hash_table_unref);
}
