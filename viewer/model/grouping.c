// Gathers a process's sites into the parts of findings. Sites belong together if the same line of
// the program is to blame for them, or if they fill one pool.
#include "model/private.h"

#include <string.h>

enum {
    CALLERS_TOLD_APART = 3,
    FEWEST_TRICKLES = 2,
    FEWEST_GENERATIONS = 10, // Fewer can line up by chance, among the many sums that are tried.
    JVM_ALLOWANCE_BYTES = 256 << 20, // Beyond this, even a JVM's own growth is a finding.
};

struct member {
    struct site *site;
    uint64_t line;
    uint64_t inmost; // Trickles are summed only if they acquire at one place, in a library too.
    uint64_t callers[CALLERS_TOLD_APART];
};

// The class path's jars stay open for good, whichever line first needed them. Those of a loader
// that the program made are its own to close.
static bool is_on_class_path(const struct stack *stack)
{
    bool searching = false;
    for (size_t i = 0; i < stack->depth && stack->frames[i]->role != FRAME_PROGRAM; i++) {
        const char *function = stack->frames[i]->function ?: "";
        searching |= g_str_has_prefix(function, "jdk.internal.loader.URLClassPath");
        if (g_str_has_prefix(function, "java.net.URLClassLoader"))
            return false;
        if (g_str_has_prefix(function, "jdk.internal.loader.BuiltinClassLoader"))
            return searching;
    }
    return false;
}

// Direct buffers are allocated inside the JVM too, but are the application's to release. Its
// mappings are mostly the Java heap, which is judged by its objects.
static bool is_jvm_internal(const struct site *site, const struct stack *stack)
{
    if (site->kind == KIND_FILE)
        return is_on_class_path(stack);
    if (site->kind != KIND_MMAP && site->kind != KIND_THREAD &&
        (site->kind != KIND_HEAP || site->live_bytes > JVM_ALLOWANCE_BYTES))
        return false;
    bool internal = false;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        if (frame->function && strstr(frame->function, "Unsafe") &&
            strstr(frame->function, "llocateMemory"))
            return false;
        if (site->kind == KIND_THREAD && !frame->module) // Java code started it.
            return false;
        if (!internal && (frame->role == FRAME_PROGRAM || frame->role == FRAME_LIBRARY))
            return false;
        internal |= frame->role == FRAME_JVM;
    }
    return internal;
}

static void enlist(GArray *members, struct site *site)
{
    g_autofree struct stack *stack =
        stack_read_head(site->process, site->stack, CALLERS_TOLD_APART);
    if (is_jvm_internal(site, stack)) {
        site->of_jvm = true;
        site->verdict = MIN(site->verdict, VERDICT_UNDECIDED);
        return;
    }
    uint64_t kind = id_mix(id_mix(site->kind, site->origin),
                           site->kind == KIND_OBJECT ? (uintptr_t)site->acquirer : 0);
    struct member member = {site, id_mix(kind, line_id(stack_blamed(stack)))};
    member.inmost = stack->depth ? line_id(stack->frames[stack->inmost]) : 0;
    for (size_t i = 0; i < CALLERS_TOLD_APART && stack->blamed + 1 + i < stack->depth; i++)
        member.callers[i] = line_id(stack->frames[stack->blamed + 1 + i]);
    g_array_append_val(members, member);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->line != b->line)
        return COMPARE(a->line, b->line);
    return a->inmost != b->inmost ? COMPARE(a->inmost, b->inmost)
                                  : memcmp(a->callers, b->callers, sizeof a->callers);
}

static bool leak_together(const GPtrArray *sites)
{
    size_t generations = 0;
    for (guint i = 0; i < sites->len; i++)
        generations += ((struct site *)sites->pdata[i])->generations;
    if (sites->len < FEWEST_TRICKLES || generations < FEWEST_GENERATIONS)
        return false;
    struct site **list = (struct site **)sites->pdata;
    g_auto(SiteSum) sum = sites_sum(list, sites->len);
    struct judgement judgement = judge_site(list[0]->process->private->timeline, &sum.facts);
    // Scattered blocks that are all freed in the end are just a batch job's working set.
    return judgement.verdict == VERDICT_LEAK && !judgement.freed_at_exit;
}

// Whether those that are not yet blamed make a leak together.
static bool rest_leaks(const struct member *members, size_t count)
{
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (members[i].site->trickle && members[i].site->verdict < VERDICT_LEAK)
            g_ptr_array_add(rest, members[i].site);
    return leak_together(rest);
}

// Callers that leak by themselves are blamed first. The others, which may only share a helper with
// them, are blamed only if they still make a leak without them.
// NOLINTNEXTLINE(misc-no-recursion): at most CALLERS_TOLD_APART deep.
static void blame_trickles(const struct member *members, size_t count, size_t depth)
{
    if (count < FEWEST_TRICKLES)
        return;
    while (depth < CALLERS_TOLD_APART &&
           members[0].callers[depth] == members[count - 1].callers[depth])
        depth++;
    for (size_t start = 0, end = 1; depth < CALLERS_TOLD_APART && start < count; end++) {
        if (end < count && members[end].callers[depth] == members[start].callers[depth])
            continue;
        blame_trickles(members + start, end - start, depth + 1);
        start = end;
    }
    if (!rest_leaks(members, count))
        return;
    for (size_t i = 0; i < count; i++)
        if (members[i].site->trickle)
            members[i].site->verdict = VERDICT_LEAK;
}

static void add_part(struct process *process, GPtrArray *sites, const struct peer *peer)
{
    if (sites->len)
        g_ptr_array_add(process->private->parts, part_new(sites, peer));
    else
        g_ptr_array_unref(sites);
}

// The sites of one line that are at fault.
static GPtrArray *blame_line(const struct member *members, size_t count)
{
    bool proven = false; // By some site alone.
    for (size_t i = 0; i < count; i++)
        proven |= members[i].site->verdict >= VERDICT_SUSPECT;
    for (size_t start = 0, end = 1; start < count; end++) {
        if (end < count && members[end].inmost == members[start].inmost)
            continue;
        blame_trickles(members + start, end - start, 0);
        start = end;
    }
    GPtrArray *sites = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (members[i].site->verdict >= VERDICT_SUSPECT)
            g_ptr_array_add(sites, members[i].site);
    if (proven || leak_together(sites))
        return sites;
    while (sites->len > 0) {
        struct site *site = g_ptr_array_steal_index_fast(sites, 0);
        site->verdict = site->own_verdict;
    }
    return sites;
}

static void group_by_line(struct process *process, bool owned)
{
    g_autoptr(GArray) enlisted = g_array_new(false, false, sizeof(struct member));
    for (guint i = 0; i < process->private->sites->len; i++) {
        struct site *site = process->private->sites->pdata[i];
        if (!site->hidden && !site->part && (site->owner != NULL) == owned &&
            (site->verdict >= VERDICT_SUSPECT || site->trickle))
            enlist(enlisted, site);
    }
    g_array_sort(enlisted, compare_members);
    const struct member *members = (const struct member *)enlisted->data;
    for (size_t start = 0, end = 1; start < enlisted->len; end++) {
        if (end < enlisted->len && members[end].line == members[start].line)
            continue;
        add_part(process, blame_line(members + start, end - start), NULL);
        start = end;
    }
}

// A pool that still grows is left to be found by its line, with the diagnosis as evidence.
static void group_by_peer(struct process *process, const struct peer *peer)
{
    const struct diagnosis *diagnosis = peer->diagnosis;
    if (!diagnosis || diagnosis->verdict < VERDICT_SUSPECT)
        return;
    GPtrArray *sites = g_ptr_array_new();
    for (guint i = 0; i < peer->handles->len; i++) {
        const struct handle *handle = peer->handles->pdata[i];
        if (handle->diagnosis && handle->site->own_verdict < VERDICT_SUSPECT &&
            !g_ptr_array_find(sites, handle->site, NULL))
            g_ptr_array_add(sites, handle->site);
    }
    add_part(process, sites, peer);
}

// A scan knows only of blocks. If most of those inside a site's handles are lost, so are they.
static void blame_lost_owners(const struct process *process)
{
    const GPtrArray *sites = process->private->sites;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        struct site *owner = site->owner;
        if (!owner || site->pattern != PATTERN_UNREACHABLE || !site->scan)
            continue;
        owner->owned_lost_bytes += MIN(site->scan->lost_bytes, site->live_bytes);
        if (owner->live > 0 && owner->owned_lost_bytes * 2 > owner->owned_bytes) {
            owner->verdict = VERDICT_LEAK;
            owner->confidence = MAX(owner->confidence, site->confidence);
        }
    }
}

// The heap inside a leaked statement is leaked with it, and is no finding of its own.
static void follow_owners(const struct process *process)
{
    for (guint i = 0; i < process->private->sites->len; i++) {
        struct site *site = process->private->sites->pdata[i];
        if (site->owner && site->owner->part && (site->live > 0 || site->verdict == VERDICT_LEAK)) {
            site->part = site->owner->part;
            if (site->pattern != PATTERN_UNREACHABLE)
                site->verdict = site->owner->verdict;
        }
    }
}

// A JVM has thousands of sites of its own, most of them larger than any of the application's.
static void mark_sites_of_jvm(const struct process *process)
{
    for (guint i = 0; i < process->private->sites->len; i++) {
        struct site *site = process->private->sites->pdata[i];
        if (site->live == 0 || site->kind == KIND_OBJECT)
            continue;
        g_autofree struct stack *stack = stack_read_head(process, site->stack, 0);
        site->of_jvm = is_jvm_internal(site, stack);
    }
}

void parts_find(struct process *process)
{
    if (process_limit(process, "java heap"))
        mark_sites_of_jvm(process);
    for (guint i = 0; i < process->peers->len; i++)
        group_by_peer(process, process->peers->pdata[i]);
    blame_lost_owners(process);
    group_by_line(process, false);
    follow_owners(process);
    group_by_line(process, true);
    parts_fold_companions(process);
}
