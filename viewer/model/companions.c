// A leaked connection takes its socket or file with it, and a leaked result the heap that its
// query allocated. They are released with it, so they are no findings of their own.
#include "model/private.h"

static const struct site *largest(const struct finding_part *part)
{
    return part->sites->pdata[0];
}

static const char *inmost_module(const struct stack *stack)
{
    return stack->depth ? stack->frames[stack->inmost]->module : NULL;
}

// Whether a library made the heap that is inside a part's handles.
static bool is_made_by(const struct finding_part *host, const char *library)
{
    const GPtrArray *sites = host->process->private->sites;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        if (site->owner != largest(host))
            continue;
        g_autofree struct stack *stack = stack_read_head(host->process, site->stack, 0);
        return inmost_module(stack) == library;
    }
    return false;
}

static bool goes_with(const struct finding_part *part, const struct finding_part *host)
{
    const struct frame *ours = stack_blamed(part->stack);
    const struct frame *theirs = stack_blamed(host->stack);
    const struct reachability *scan = largest(part)->scan;
    if (!theirs || host->verdict < part->verdict)
        return false;
    bool is_connection = largest(host)->kind == KIND_CONNECTION;
    if (is_connection && line_id(ours) == line_id(theirs))
        return true;
    // A lost connection's caches are lost through it. mysql_query allocates a result's columns,
    // and mysql_store_result then takes them over.
    bool related = is_connection ? largest(host)->owned_lost_bytes > 0 && scan && scan->lost > 0 &&
                                       scan->indirect == scan->lost
                                 : ours->function && ours->function == theirs->function;
    return related && largest(part)->kind == KIND_HEAP &&
           is_made_by(host, inmost_module(part->stack));
}

static struct finding_part *host_of(const struct finding_part *part, const GPtrArray *hosts)
{
    enum kind kind = largest(part)->kind;
    const struct stack *stack = part->stack;
    if ((kind != KIND_HEAP && kind != KIND_SOCKET && kind != KIND_FILE && kind != KIND_MMAP) ||
        part->last_use || !inmost_module(stack) ||
        stack->frames[stack->inmost]->role != FRAME_LIBRARY)
        return NULL;
    for (guint i = 0; i < hosts->len; i++)
        if (goes_with(part, hosts->pdata[i]))
            return hosts->pdata[i];
    return NULL;
}

void parts_fold_companions(const struct process *process)
{
    GPtrArray *parts = process->private->parts;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    for (guint i = 0; i < parts->len; i++) {
        enum kind kind = largest(parts->pdata[i])->kind;
        if (kind == KIND_CONNECTION || kind == KIND_RESULT)
            g_ptr_array_add(hosts, parts->pdata[i]);
    }
    for (guint i = parts->len; hosts->len > 0 && i-- > 0;) {
        struct finding_part *part = parts->pdata[i];
        struct finding_part *host = host_of(part, hosts);
        if (!host)
            continue;
        if (largest(part)->kind == KIND_HEAP)
            host->figures.owned_bytes += part->figures.live_bytes;
        for (guint j = 0; j < process->private->sites->len; j++) {
            struct site *site = process->private->sites->pdata[j];
            if (site->part == part)
                site->part = host;
        }
        g_ptr_array_remove_index(parts, i);
    }
}
