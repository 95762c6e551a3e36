// A line for each site, as flame-graph tools take it: "program;outermost;innermost weight".
#include "report/report.h"

#include "text/terminal.h"

#include <inttypes.h>

struct writer {
    const struct report_request *request;
    GHashTable *names; // By frame.
    const char *program;
};

static char *folded_name(const char *name)
{
    return g_strdelimit(terminal_safe(name), ";", ':');
}

static void write_site(const struct site *site, const struct stack *stack, void *context)
{
    struct writer *writer = context;
    FILE *out = writer->request->out;
    fputs(writer->program, out);
    if (stack->truncated)
        fputs(";[truncated]", out);
    for (size_t depth = stack->depth; depth-- > 0;) {
        char *name = g_hash_table_lookup(writer->names, stack->frames[depth]);
        if (!name) {
            g_autofree char *raw = frame_bare_name(stack->frames[depth]);
            name = folded_name(raw);
            g_hash_table_insert(writer->names, (void *)stack->frames[depth], name);
        }
        fputc(';', out);
        fputs(name, out);
    }
    fprintf(out, " %" PRId64 "\n", site_weight(site, writer->request->ranking));
}

static void write_process(struct process *process, void *context)
{
    struct writer *writer = context;
    g_autofree char *program = folded_name(process->name);
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    for (guint i = 0; i < process->sites->len; i++) {
        struct site *site = process->sites->pdata[i];
        if (site_weight(site, writer->request->ranking) > 0 &&
            report_profiles_kind(writer->request, site->kind))
            g_ptr_array_add(sites, site);
    }
    sites_visit(sites, write_site, &(struct writer){writer->request, writer->names, program});
}

bool report_write_folded(const struct report_request *request, GError **error)
{
    uint32_t kinds = request->selection ? request->selection->kinds : 0;
    bool has[2] = {false, false};
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
        has[kind_traits[kind].sized] |= kinds >> kind & 1;
    if (has[false] && has[true] && request->ranking < RANK_ALLOCATIONS)
        return fail_with(error, "a flame graph cannot add bytes to handles; give --kind only heap, "
                                "mmap and object, or only others");
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return report_each_process(request, write_process, &(struct writer){request, names}, error);
}
