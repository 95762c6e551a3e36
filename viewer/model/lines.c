#include "model/lines.h"

#include "model/private.h"

#include <string.h>

enum {
    CALLERS_TOLD_APART = 3,
    FEWEST_TRICKLES = 2,
    FEWEST_GENERATIONS = 10, // With fewer, one of the many sums that are tried may rise by chance.
};

struct member {
    struct site *site;
    uint64_t line;
    uint64_t inmost; // Trickles are summed only if they acquire at one place, in a library too.
    uint64_t callers[CALLERS_TOLD_APART];
    bool alone; // It is at fault by its own evidence.
    bool blamed;
};

static bool are_enough(size_t trickles, size_t generations)
{
    return trickles >= FEWEST_TRICKLES && generations >= FEWEST_GENERATIONS;
}

static bool is_at_fault_alone(const struct site *site)
{
    return site->verdict >= VERDICT_GROWING || site_lost(site) > 0 || site->cut_short ||
           (site->diagnosis && site->diagnosis->verdict >= VERDICT_SUSPECT) ||
           (site->live > 0 && site->owned_lost_bytes * 2 > site->owned_bytes);
}

bool site_goes_with_owner(const struct site *site)
{
    return site->owner && !site->owner->hidden && is_at_fault_alone(site->owner);
}

static void enlist(GArray *members, struct site *site, bool with_holder)
{
    g_autofree struct stack *stack = stack_read(site->process, site->stack, FRAMES_READ);
    site->provenance = site_provenance(site, stack);
    if (site->provenance == CODE_RUNTIME) {
        site_judge_again(site);
        if (site->verdict < VERDICT_GROWING)
            return;
    }
    struct member member = {site};
    member.blamed = member.alone = with_holder || is_at_fault_alone(site);
    member.inmost = stack->depth ? line_id(stack->frames[stack->inmost]) : 0;
    g_array_append_val(members, member);
}

static void find_line(struct member *member)
{
    const struct site *site = member->site;
    g_autofree struct stack *stack =
        stack_read_head(site->process, site->stack, CALLERS_TOLD_APART);
    member->line = id_mix(id_mix(site->kind, site->origin), line_id(stack_blamed(stack)));
    member->line = id_mix(member->line, site->held_by ? site->holder : 0);
    for (size_t i = 0; i < CALLERS_TOLD_APART && stack->blamed + 1 + i < stack->depth; i++)
        member->callers[i] = line_id(stack->frames[stack->blamed + 1 + i]);
}

// Finding any line takes all of a process's stacks. So trickles that are too few to make a leak
// between them go first, which in a sound process often leaves nothing.
static void drop_stray_trickles(struct member *members, guint *count)
{
    guint kept = 0;
    for (guint start = 0, end = 0; start < *count; start = end) {
        size_t trickles = 0;
        size_t generations = 0;
        for (; end < *count && members[end].inmost == members[start].inmost; end++) {
            trickles += !members[end].alone;
            generations += members[end].alone ? 0 : members[end].site->generations;
        }
        for (guint i = start; i < end; i++)
            if (members[i].alone || are_enough(trickles, generations))
                members[kept++] = members[i];
    }
    *count = kept;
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

static bool grow_together(const GPtrArray *sites)
{
    size_t generations = 0;
    for (guint i = 0; i < sites->len; i++)
        generations += ((struct site *)sites->pdata[i])->generations;
    if (!are_enough(sites->len, generations))
        return false;
    struct site **list = (struct site **)sites->pdata;
    g_auto(SiteSum) sum = sites_sum(list, sites->len);
    struct growth growth = growth_measure(list[0]->process->private->timeline, &sum.facts.past);
    // Scattered blocks that are all freed in the end are just a batch job's working set.
    return shape_is_steady(growth.shape) && !growth.freed_at_exit;
}

// Callers that leak by themselves are blamed first. The others, which may only share a helper with
// them, are blamed only if they still make a leak without them.
// NOLINTNEXTLINE(misc-no-recursion): at most CALLERS_TOLD_APART deep.
static void blame_trickles(struct member *members, size_t count, size_t depth)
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
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (!members[i].blamed)
            g_ptr_array_add(rest, members[i].site);
    for (size_t i = grow_together(rest) ? 0 : count; i < count; i++)
        members[i].blamed = true;
}

static struct line *line_new(GPtrArray *sites)
{
    sites_sort(sites, RANK_LEAK);
    struct line *line = g_new0(struct line, 1);
    line->sites = g_ptr_array_ref(sites);
    line->stack = site_stack(line_site(line));
    line->held_by = line_site(line)->held_by;
    const struct process *process = line_site(line)->process;
    g_auto(SiteSum) sum = sites_sum((struct site **)sites->pdata, sites->len);
    struct growth growth = growth_measure(process->private->timeline, &sum.facts.past);
    line->shape = growth.shape;
    line->held = growth.held;
    line->bytes_per_hour = growth.bytes_per_hour;
    line->steps = growth.steps;
    history_outline(&sum.facts.past, process->tick, line->outline);
    return line;
}

static void line_free(void *item)
{
    struct line *line = item;
    g_ptr_array_unref(line->sites);
    g_free(line->stack);
    g_free(line);
}

static void blame_line(GPtrArray *lines, struct member *members, size_t count)
{
    for (size_t start = 0, end = 1; start < count; end++) {
        if (end < count && members[end].inmost == members[start].inmost)
            continue;
        blame_trickles(members + start, end - start, 0);
        start = end;
    }
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    bool alone = false;
    for (size_t i = 0; i < count; i++) {
        alone |= members[i].alone;
        if (members[i].blamed)
            g_ptr_array_add(sites, members[i].site);
    }
    if (alone || grow_together(sites))
        g_ptr_array_add(lines, line_new(sites));
}

static int compare_sizes(const void *left, const void *right)
{
    const struct line *a = *(struct line *const *)left;
    const struct line *b = *(struct line *const *)right;
    return COMPARE(kind_gravity(line_site(b)->kind, (double)b->held.live, (double)b->held.bytes),
                   kind_gravity(line_site(a)->kind, (double)a->held.live, (double)a->held.bytes))
               ?: COMPARE(line_site(a)->number, line_site(b)->number);
}

static gboolean holder_is_sound(void *holder G_GNUC_UNUSED, void *value, void *data G_GNUC_UNUSED)
{
    const GPtrArray *sites = value;
    int64_t balance = 0;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        balance += is_at_fault_alone(site) ? site->peak_bytes : -site->peak_bytes;
    }
    if (balance > 0 || sites->len == 1)
        return balance <= 0;
    g_auto(SiteSum) sum = sites_sum((struct site **)sites->pdata, sites->len);
    const struct process *process = ((struct site *)sites->pdata[0])->process;
    return !shape_is_steady(growth_measure(process->private->timeline, &sum.facts.past).shape);
}

// All that such a holder keeps is part of its finding, however few samples each site has.
static GHashTable *find_faulty_holders(const GPtrArray *sites)
{
    GHashTable *holders =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        if (!site->held_by || site->hidden)
            continue;
        if (!g_hash_table_contains(holders, site->held_by))
            g_hash_table_insert(holders, (void *)site->held_by, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(holders, site->held_by), site);
    }
    g_hash_table_foreach_remove(holders, holder_is_sound, NULL);
    return holders;
}

GPtrArray *lines_find(struct process *process)
{
    const GPtrArray *sites = process->private->sites;
    // A scan knows only of blocks. If most of those inside a site's handles are lost, so are they.
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        if (site->owner && site_lost(site) > 0)
            site->owner->owned_lost_bytes += MIN(site->scan->lost_bytes, site->live_bytes);
    }
    // No growth is steady yet, and reading the stacks of every brief helper would be slow.
    bool young = process->tick <= process->old_after_ticks;
    g_autoptr(GHashTable) faulty_holders = find_faulty_holders(sites);
    g_autoptr(GArray) enlisted = g_array_new(false, false, sizeof(struct member));
    for (guint i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        bool with_holder = site->held_by && g_hash_table_contains(faulty_holders, site->held_by);
        if (!site->hidden && !site->part && !site_goes_with_owner(site) &&
            ((site->trickle && !young) || with_holder || is_at_fault_alone(site)))
            enlist(enlisted, site, with_holder);
    }
    g_array_sort(enlisted, compare_members); // So far, by `inmost` alone.
    struct member *members = (struct member *)enlisted->data;
    drop_stray_trickles(members, &enlisted->len);
    for (guint i = 0; i < enlisted->len; i++)
        find_line(&members[i]);
    g_array_sort(enlisted, compare_members);
    GPtrArray *lines = g_ptr_array_new_with_free_func(line_free);
    for (size_t start = 0, end = 1; start < enlisted->len; end++) {
        if (end < enlisted->len && members[end].line == members[start].line)
            continue;
        blame_line(lines, members + start, end - start);
        start = end;
    }
    g_ptr_array_sort(lines, compare_sizes);
    return lines;
}
