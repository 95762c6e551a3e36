// Joins the lines that have one cause. A scan says which hang together: a lost structure from its
// head, and a retained one from its holder. Otherwise their births and their stacks must.
#include "model/lines.h"
#include "model/private.h"

#include <math.h>

enum {
    MOST_COMPARED = 200, // Each line is compared with this many of the largest.
    FEWEST_STEPS = 3,    // With fewer steps, births may coincide by chance.
    LARGEST_RATIO = 32,
    OUTLINE_SLACK = UINT8_MAX / 12,
};
static const double RATIO_SLACK = 0.03;

static struct line *cause_of(struct line *line)
{
    while (line->joined && line->joined->joined)
        line->joined = line->joined->joined;
    return line->joined ?: line;
}

// What has two holders is two causes, whatever else suggests one.
static void join(struct line *a, struct line *b)
{
    a = cause_of(a);
    b = cause_of(b);
    if (a == b || (a->held_by && b->held_by && a->held_by != b->held_by))
        return;
    b->joined = a;
    a->held_by = a->held_by ?: b->held_by;
}

static void join_by_walk(const GPtrArray *lines)
{
    g_autoptr(GHashTable) largest = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lines->len; i++) {
        struct line *line = lines->pdata[i];
        struct line *first = g_hash_table_lookup(largest, line->held_by);
        if (first)
            join(first, line);
        else if (line->held_by)
            g_hash_table_insert(largest, (void *)line->held_by, line);
    }
}

static void join_holder(struct line *line, struct line *holder)
{
    if (!holder || holder == line)
        return;
    join(holder, line);
    line->is_held |= holder->shape != SHAPE_GROWING_BLOCK;
}

static void join_by_scan(struct line *line, GHashTable *line_of_site)
{
    for (guint i = 0; i < line->sites->len; i++) {
        const struct site *site = line->sites->pdata[i];
        const struct site *head = site_lost(site) > 0 ? site->scan->head : NULL;
        if (head)
            join_holder(line, g_hash_table_lookup(line_of_site,
                                                  site_goes_with_owner(head) ? head->owner : head));
        for (guint step = 0; site->scan && !site_lost(site) && step + 1 < site->scan->steps;
             step++) {
            uint32_t number = site->scan->path[step].site;
            struct line *holder =
                g_hash_table_lookup(line_of_site, process_site(site->process, number));
            if (holder && shape_is_steady(holder->shape))
                join_holder(line, holder);
        }
    }
}

// Zero if no scan says.
static uint64_t holder_id(const struct line *line)
{
    return site_lost(line_site(line)) > 0 ? 0 : line_site(line)->holder;
}

static bool was_scanned(const struct line *line)
{
    return line_site(line)->scan || line_site(line)->holder;
}

// Nothing points to its lost blocks, not even another lost block.
static bool is_lost_alone(const struct line *line)
{
    const struct site *site = line_site(line);
    return site_lost(site) > 0 && site->scan->indirect == 0;
}

static bool grow_in_step(const struct line *a, const struct line *b)
{
    int64_t slack = OUTLINE_SLACK + UINT8_MAX / MAX(1, MIN(a->held.live, b->held.live));
    // The last point may follow a shutdown that freed only one of them.
    for (int i = 0; i < SITE_TREND_POINTS - 1; i++)
        if (abs(a->outline[i] - b->outline[i]) > slack)
            return false;
    return MIN(a->steps, b->steps) >= FEWEST_STEPS && a->shape != SHAPE_GROWING_BLOCK &&
           b->shape != SHAPE_GROWING_BLOCK;
}

// How many of the more numerous there are for each of the others; zero unless that is whole.
static int whole_ratio(const struct line *a, const struct line *b)
{
    double fewer = (double)MAX(1, MIN(a->held.live, b->held.live));
    double more = (double)MAX(a->held.live, b->held.live);
    double ratio = round(more / fewer);
    bool whole = fabs(more / ratio - fewer) <= RATIO_SLACK * fewer + (fewer > LARGEST_RATIO / 4.0);
    return whole && ratio <= LARGEST_RATIO ? (int)ratio : 0;
}

static uint64_t caller_id(const struct stack *stack)
{
    return stack->blamed + 1 < stack->depth ? line_id(stack->frames[stack->blamed + 1]) : 0;
}

static bool passes_through(const struct stack *stack, uint64_t line)
{
    for (size_t i = stack->blamed; line && i < stack->depth; i++)
        if (line_id(stack->frames[i]) == line)
            return true;
    return false;
}

// They part in some function that the program called, and not in main or in a thread's own loop.
static bool share_a_call(const struct stack *a, const struct stack *b)
{
    for (size_t i = a->blamed; i < a->depth; i++)
        if (a->frames[i]->role == FRAME_PROGRAM && passes_through(b, line_id(a->frames[i])))
            return true;
    return false;
}

// A stack that ends in generated code cannot say where it belongs, so its births must.
static bool is_nameless(const struct line *line)
{
    const struct frame *blamed = stack_blamed(line->stack);
    return blamed && !blamed->module && !blamed->function;
}

static bool belong_together(const struct line *a, const struct line *b)
{
    const struct runtime *runtime = line_site(a)->process->runtime;
    if (site_leases_from(line_site(a), line_site(b)->commonest_label) ||
        site_leases_from(line_site(b), line_site(a)->commonest_label))
        return true;
    if (runtime->shares_cause &&
        (runtime->shares_cause(line_site(a), a->stack, line_site(b), b->stack) ||
         runtime->shares_cause(line_site(b), b->stack, line_site(a), a->stack)))
        return true;
    if (!a->stack->depth || !b->stack->depth)
        return false;
    const struct frame *ours = stack_blamed(a->stack);
    const struct frame *theirs = stack_blamed(b->stack);
    bool one_function = ours->function
                            ? ours->function == theirs->function
                            : !theirs->function && caller_id(a->stack) == caller_id(b->stack);
    bool in_step = grow_in_step(a, b);
    bool brief = MAX(a->steps, b->steps) < FEWEST_STEPS;
    enum kind kind = line_site(a)->kind;
    bool nameless = is_nameless(a) || is_nameless(b);
    if (kind != line_site(b)->kind)
        return line_id(ours) == line_id(theirs) ||
               (whole_ratio(a, b) && (one_function ? in_step || brief : in_step && nameless));
    if (line_site(a)->held_by != line_site(b)->held_by) // One of them was born after the walk.
        return line_id(ours) == line_id(theirs);
    bool container = (a->shape == SHAPE_GROWING_BLOCK) != (b->shape == SHAPE_GROWING_BLOCK);
    bool nested = passes_through(a->stack, caller_id(b->stack)) ||
                  passes_through(b->stack, caller_id(a->stack));
    if (kind == KIND_HEAP && was_scanned(a) && was_scanned(b) && (holder_id(a) || holder_id(b)))
        return holder_id(a) == holder_id(b) && (in_step || one_function || (container && nested));
    if (one_function)
        return in_step || container || (brief && whole_ratio(a, b) == 1 && a->held.live > 1);
    if (is_lost_alone(a) && is_lost_alone(b))
        return in_step && nested;
    return in_step && (nested || (kind_traits[kind].sized && whole_ratio(a, b) &&
                                  share_a_call(a->stack, b->stack)));
}

static void join_named(struct line *line, const GPtrArray *lines, guint earlier)
{
    for (guint i = 0; i < MIN(earlier, MOST_COMPARED); i++) {
        struct line *other = lines->pdata[i];
        if (cause_of(other) != cause_of(line) && !is_nameless(other) &&
            belong_together(other, line))
            join(other, line);
    }
}

// It joins only one other, or it would tie together all the leaks that grow in step.
static void join_nameless(struct line *line, const GPtrArray *lines)
{
    for (int nameless = 0; nameless <= 1; nameless++)
        for (guint i = 0; i < MIN(lines->len, MOST_COMPARED); i++) {
            struct line *other = lines->pdata[i];
            if (other != line && is_nameless(other) == nameless && belong_together(other, line)) {
                join(other, line);
                return;
            }
        }
}

// An owner comes before what it owns: a connection before its socket, and that before its buffer.
static int ownership(const struct line *line)
{
    const struct site *site = line_site(line);
    // Where objects are ordinary memory, they own no more than blocks do, so the larger leads.
    bool is_memory = kind_traits[site->kind].collected && site->process->runtime->pools_objects;
    int rank = kind_traits[is_memory ? KIND_HEAP : site->kind].owner_rank;
    if (site->held_by) // The largest line names a holder.
        return rank * 8 + 8;
    bool hangs = line->is_held || (site_lost(site) > 0 && site->scan->indirect == site->scan->lost);
    return rank * 8 + !is_nameless(line) * 4 + !hangs * 2 + (line->shape != SHAPE_GROWING_BLOCK);
}

GPtrArray *lines_join(const GPtrArray *lines)
{
    g_autoptr(GHashTable) line_of_site = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lines->len; i++) {
        struct line *line = lines->pdata[i];
        for (guint j = 0; j < line->sites->len; j++)
            g_hash_table_insert(line_of_site, line->sites->pdata[j], line);
    }
    join_by_walk(lines);
    for (guint i = 0; i < lines->len; i++) {
        join_by_scan(lines->pdata[i], line_of_site);
        if (is_nameless(lines->pdata[i]))
            join_nameless(lines->pdata[i], lines);
        else
            join_named(lines->pdata[i], lines, i);
    }
    GPtrArray *causes = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) members_of = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lines->len; i++) {
        struct line *line = lines->pdata[i];
        GPtrArray *members = g_hash_table_lookup(members_of, cause_of(line));
        if (!members) {
            g_ptr_array_add(causes, members = g_ptr_array_new());
            g_hash_table_insert(members_of, cause_of(line), members);
        }
        bool leads = members->len > 0 && ownership(line) > ownership(members->pdata[0]);
        g_ptr_array_insert(members, leads ? 0 : -1, line);
    }
    return causes;
}
