// Merges the parts that different processes have of one finding, and ranks the findings.
#include "model/private.h"

#include "text/words.h"

void finding_free(void *item)
{
    struct finding *finding = item;
    g_free(finding->location);
    g_free(finding->maker);
    g_free(finding->caller);
    g_free(finding->helper);
    g_free(finding->departure);
    g_ptr_array_unref(finding->parts);
    g_free(finding);
}

static const struct site *largest_site(const struct finding_part *part)
{
    return part->sites->pdata[0];
}

// What it holds, and what another ten minutes would add.
static double gravity(enum kind kind, const struct finding_figures *figures, enum reason reason)
{
    bool only_lost = reason_is_loss(reason) && figures->lost > 0;
    double bytes =
        (double)(only_lost ? figures->lost_bytes : figures->live_bytes - figures->untouched_bytes);
    return kind_gravity(kind, (double)figures->live + figures->growth_per_hour / 6,
                        bytes + (double)figures->owned_bytes + figures->growth_bytes_per_hour / 6);
}

static int compare_parts(const void *left, const void *right)
{
    const struct finding_part *a = *(struct finding_part *const *)left;
    const struct finding_part *b = *(struct finding_part *const *)right;
    enum kind kind = largest_site(a)->kind;
    if (a->verdict != b->verdict)
        return COMPARE(b->verdict, a->verdict);
    return COMPARE(gravity(kind, &b->figures, b->reason), gravity(kind, &a->figures, a->reason));
}

// What ended the process comes first, then proof, then inference, then what was lost just once.
static int rank_of(enum reason reason)
{
    return (reason != REASON_RAN_OUT) + (reason >= REASON_WEIGHT) + (reason == REASON_LOST);
}

// It is doing harm now, so it comes before any leak.
static bool is_stalled(const struct finding *finding)
{
    return finding->lead->summary && !finding->lead->is_over;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = *(struct finding *const *)left;
    const struct finding *b = *(struct finding *const *)right;
    if (is_stalled(a) != is_stalled(b))
        return COMPARE(is_stalled(b), is_stalled(a));
    if (a->verdict != b->verdict)
        return COMPARE(b->verdict, a->verdict);
    if (!a->lead->summary != !b->lead->summary)
        return a->lead->summary ? -1 : 1;
    if (rank_of(a->lead->reason) != rank_of(b->lead->reason))
        return COMPARE(rank_of(a->lead->reason), rank_of(b->lead->reason));
    return COMPARE(gravity(b->kind, &b->figures, b->lead->reason),
                   gravity(a->kind, &a->figures, a->lead->reason));
}

// Two lines of one function are two findings, but in another build a line may have moved.
static bool belongs_to(const struct finding *finding, const struct finding_part *part, bool moved)
{
    const struct finding_part *first = finding->parts->pdata[0];
    const struct frame *ours = stack_blamed(first->stack);
    const struct frame *theirs = stack_blamed(part->stack);
    if (!ours || !theirs || part->condition == CONDITION_SLOW_PEER)
        return true;
    if (moved)
        return ours->build_id != theirs->build_id;
    return ours->line == theirs->line && (ours->line > 0 || ours->address == theirs->address);
}

// `namesakes` holds, for each line-free id, the findings that have it.
static void place_part(GPtrArray *findings, GHashTable *namesakes, struct finding_part *part)
{
    GPtrArray *candidates = g_hash_table_lookup(namesakes, &part->line_free_id);
    if (!candidates) {
        candidates = g_ptr_array_new();
        g_hash_table_insert(namesakes, &part->line_free_id, candidates);
    }
    for (int moved = 0; moved <= 1; moved++) {
        for (guint i = 0; i < candidates->len; i++) {
            struct finding *finding = candidates->pdata[i];
            const struct finding_part *last = finding->parts->pdata[finding->parts->len - 1];
            if (belongs_to(finding, part, moved) && !(moved && last->process == part->process)) {
                g_ptr_array_add(finding->parts, part);
                return;
            }
        }
    }
    struct finding *finding = g_new0(struct finding, 1);
    finding->parts = g_ptr_array_new();
    g_ptr_array_add(finding->parts, part);
    g_ptr_array_add(candidates, finding);
    g_ptr_array_add(findings, finding);
}

static int compare_lines(const void *left, const void *right)
{
    const struct frame *a = stack_blamed((*(struct finding *const *)left)->lead->stack);
    const struct frame *b = stack_blamed((*(struct finding *const *)right)->lead->stack);
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->address, b->address);
}

// Findings in one function are told apart by their order in it, which edits elsewhere do not
// change.
static void assign_ids(void *line_free_id, void *namesakes, G_GNUC_UNUSED void *data)
{
    GPtrArray *findings = namesakes;
    g_ptr_array_sort(findings, compare_lines);
    for (guint i = 0; i < findings->len; i++)
        ((struct finding *)findings->pdata[i])->id = id_mix(*(uint64_t *)line_free_id, i);
}

static void advise(struct finding *finding, const struct site *site, const struct stack *stack)
{
    const struct frame *called = stack->blamed > 0 ? stack->frames[stack->blamed - 1] : NULL;
    bool last_use = finding->lead->last_use;
    const struct frame *maker = last_use ? NULL : stack_maker(site, stack);
    if (maker)
        finding->maker = frame_short_name(maker);
    else if (finding->lead->condition != CONDITION_SLOW_PEER)
        finding->releaser = last_use && !(stack->depth && stack_blamed(stack)->address == UNKNOWN)
                                ? site_releaser(site)
                                : stack_releaser(site, stack);

    if (last_use && called && called->role == FRAME_PROGRAM)
        finding->helper = frame_location(called);
    else if ((last_use || kind_traits[site->kind].borrowed) && stack->blamed + 1 < stack->depth &&
             stack->frames[stack->blamed + 1]->role == FRAME_PROGRAM)
        finding->caller = frame_location(stack->frames[stack->blamed + 1]);
}

// Workers that replace one another do not add to the rate.
static bool ran_beside(const struct process *process, const struct process *lead)
{
    int64_t middle = lead->started_at + (lead->observed_at - lead->started_at) / 2;
    return process->path != lead->path ||
           (process->started_at <= middle && middle <= process->observed_at);
}

static void sum_parts(struct finding *finding)
{
    g_ptr_array_sort(finding->parts, compare_parts);
    const struct finding_part *lead = finding->lead = finding->parts->pdata[0];
    const struct site *site = largest_site(lead);
    finding->kind = site->kind;
    finding->verdict = lead->verdict;
    finding->location = stack_site_location(site, lead->stack);
    advise(finding, site, lead->stack);
    struct finding_figures *sum = &finding->figures;
    sum->lost = sum->lost_bytes = UNKNOWN;
    for (guint i = 0; i < finding->parts->len; i++) {
        const struct finding_part *part = finding->parts->pdata[i];
        const struct finding_figures *figures = &part->figures;
        sum->live += figures->live;
        sum->live_bytes += figures->live_bytes;
        sum->untouched_bytes += figures->untouched_bytes;
        sum->owned_bytes += figures->owned_bytes;
        if (ran_beside(part->process, lead->process)) {
            sum->growth_per_hour += figures->growth_per_hour;
            sum->growth_bytes_per_hour += figures->growth_bytes_per_hour;
        }
        if (figures->lost != UNKNOWN) {
            sum->lost = MAX(sum->lost, 0) + figures->lost;
            sum->lost_bytes = MAX(sum->lost_bytes, 0) + figures->lost_bytes;
        }
    }
}

GPtrArray *findings_merge(const GPtrArray *processes)
{
    GPtrArray *findings = g_ptr_array_new_with_free_func(finding_free);
    g_autoptr(GHashTable) namesakes =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < processes->len; i++) {
        const GPtrArray *parts = ((struct process *)processes->pdata[i])->private->parts;
        for (guint j = 0; j < parts->len; j++)
            place_part(findings, namesakes, parts->pdata[j]);
    }
    for (guint i = 0; i < findings->len; i++) {
        struct finding *finding = findings->pdata[i];
        sum_parts(finding);
        finding->departure = finding_departure(finding, processes);
    }
    g_hash_table_foreach(namesakes, assign_ids, NULL);
    g_ptr_array_sort(findings, compare_findings);
    return findings;
}

char *part_amount(const struct finding_part *part, const struct finding_figures *figures)
{
    const struct site *site = largest_site(part);
    GString *text = g_string_new(part->estimated ? "about " : "");
    struct words held = words_holding(site->kind, figures->live, figures->live_bytes);
    bool lost = figures->lost > 0 && reason_is_loss(part->reason);
    if (lost && figures->lost < figures->live)
        g_string_append_printf(text, "%s lost, of %s held",
                               words_holding(site->kind, figures->lost, figures->lost_bytes).text,
                               held.text);
    else
        g_string_append_printf(text, "%s%s", held.text, lost ? " lost" : "");
    if (part->pieces->len == 0 && sites_type(part->sites))
        g_string_append_printf(text, " of %s", sites_type(part->sites));
    if (figures->untouched_bytes > 0)
        g_string_append_printf(
            text, " (%s resident)",
            words_bytes((double)MAX(0, figures->live_bytes - figures->untouched_bytes)).text);
    // The bytes of a thread are its stack.
    int64_t holding =
        figures->owned_bytes + (kind_traits[site->kind].sized ? 0 : figures->live_bytes);
    if (holding > 0 && site->kind == KIND_HEAP)
        g_string_append_printf(text, " and about %s of objects", words_bytes((double)holding).text);
    else if (holding > 0 && (!part->freed_at_exit || kind_is_plain_memory(site->kind)))
        g_string_append_printf(text, " holding %s", words_bytes((double)holding).text);
    if (part->freed_at_exit)
        g_string_append(text, " until shutdown");
    return g_string_free(text, false);
}

char *finding_amount(const struct finding *finding)
{
    if (finding->lead->summary)
        return g_strdup(finding->lead->summary);
    return part_amount(finding->lead, &finding->figures);
}

char *piece_amount(const struct piece *piece)
{
    return g_strconcat(piece->estimated ? "about " : "",
                       words_holding(piece->kind, piece->held.live, piece->held.bytes).text,
                       piece->type ? " of " : NULL, piece->type, NULL);
}
