// Puts each site before the judge.
#include "model/private.h"

#include "judge/explain.h"

// At an earlier moment, these are the cohorts of that time that have survived since.
static bool unpack_cohorts(const struct site *site, GArray *cohorts)
{
    bool sound = cohorts_unpack(site->packed_cohorts, site->packed_cohorts_bytes, cohorts);
    guint count = sound ? cohorts->len : 0;
    while (site->process->rewound && count > 0 &&
           g_array_index(cohorts, struct cohort, count - 1).birth >= site->process->tick)
        count--;
    if (count < cohorts->len)
        g_array_set_size(cohorts, count);
    return sound;
}

GArray *site_cohorts(const struct site *site)
{
    GArray *cohorts = g_array_new(false, false, sizeof(struct cohort));
    unpack_cohorts(site, cohorts);
    return cohorts;
}

// Valid until the next call.
static const struct history_row *rows_of(const struct site *site, size_t *count)
{
    const struct process_private *private = site->process->private;
    *count = private->history ? site->kept_rows : 0;
    if (*count)
        return &g_array_index(private->kept_rows, struct history_row, site->first_kept_row);
    return private->history ? history_store_read(private->history, site->number, count) : NULL;
}

// Trickles are summed again and again, in no order, and most have only a row or two.
static void keep_rows(struct site *site, const struct site_past *facts)
{
    enum { MOST_OF_A_SITE = 16, MOST_IN_ALL = 1 << 18 };
    GArray *kept = site->process->private->kept_rows;
    if (facts->history_count > MOST_OF_A_SITE || kept->len > MOST_IN_ALL)
        return;
    site->first_kept_row = kept->len;
    site->kept_rows = facts->history_count;
    g_array_append_vals(kept, facts->history, facts->history_count);
}

// By halves, since adding a short history to a long sum costs the length of the sum.
// NOLINTNEXTLINE(misc-no-recursion): the depth is logarithmic.
static GArray *sum_histories(struct site *const *sites, size_t count)
{
    enum { FEW = 8 };
    if (count > FEW) {
        GArray *sum = sum_histories(sites, count / 2);
        g_autoptr(GArray) rest = sum_histories(sites + count / 2, count - count / 2);
        history_add(sum, (struct history_row *)rest->data, rest->len);
        return sum;
    }
    GArray *sum = g_array_new(false, false, sizeof(struct history_row));
    for (size_t i = 0; i < count; i++) {
        size_t row_count = 0;
        const struct history_row *rows = rows_of(sites[i], &row_count);
        history_add(sum, rows, row_count);
    }
    return sum;
}

// Adds what a site's scans, labels and diagnosis show. `labels` may be NULL for a single site.
static void add_signs(struct site_facts *facts, const struct site *site, GHashTable *labels)
{
    facts->past.kind = site->kind;
    facts->past.estimated |= site->estimated;
    facts->past.cohorts_partial = site->process->rewound;
    facts->past.acquired += MAX(site->acquired, 0);
    facts->past.short_lived += MAX(site->short_lived, 0);
    if (site->diagnosis &&
        (!facts->diagnosis || site->diagnosis->verdict > facts->diagnosis->verdict))
        facts->diagnosis = site->diagnosis;
    if (site_lost(site) > 0)
        losses_add(&facts->loss, site);
    size_t copies = (size_t)(site->share_alike * (double)site->held + 0.5);
    if (labels && site->commonest_label) {
        copies += GPOINTER_TO_SIZE(g_hash_table_lookup(labels, site->commonest_label));
        g_hash_table_insert(labels, (void *)site->commonest_label, GSIZE_TO_POINTER(copies));
    }
    facts->pile.copies = MAX(facts->pile.copies, (int64_t)copies);
    facts->untouched_bytes += site->untouched_share * (double)site->live_bytes;
    facts->pile.finished |= site->finished;
    facts->reached_bytes += (double)site->reached_bytes;
    facts->pile.reached |= site->reached;
    facts->pile.connections = site->process->private->connections;
}

struct site_sum sites_sum(struct site *const *sites, size_t count)
{
    struct site_sum sum = {
        .history = sum_histories(sites, count),
        .cohorts = g_array_new(false, false, sizeof(struct cohort)),
        .facts = {.pile.in_use = sites[0]->in_use, .provenance = sites[0]->provenance},
    };
    g_autoptr(GArray) cohorts = g_array_new(false, false, sizeof(struct cohort));
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        unpack_cohorts(sites[i], cohorts);
        cohorts_add(sum.cohorts, (struct cohort *)cohorts->data, cohorts->len);
        add_signs(&sum.facts, sites[i], labels);
        if (site_lost(sites[i]) > 0)
            sum.facts.provenance = MIN(sum.facts.provenance, sites[i]->provenance);
    }
    sum.facts.past.history = (struct history_row *)sum.history->data;
    sum.facts.past.history_count = sum.history->len;
    sum.facts.past.cohorts = (struct cohort *)sum.cohorts->data;
    sum.facts.past.cohort_count = sum.cohorts->len;
    return sum;
}

void site_sum_clear(struct site_sum *sum)
{
    g_array_unref(sum->history);
    g_array_unref(sum->cohorts);
}

static void rewind_site(struct site *site, const struct site_past *facts)
{
    struct history_point last = {0};
    site->peak = site->peak_bytes = 0;
    for (size_t i = 0; i < facts->history_count; i++) {
        last = facts->history[i].point;
        site->peak = MAX(site->peak, last.peak);
        site->peak_bytes = MAX(site->peak_bytes, last.peak_bytes);
    }
    site->live = last.live;
    site->live_bytes = last.bytes;
    site->old = last.old;
    site->old_bytes = last.old_bytes;
    site->inherited = MIN(site->inherited, site->live);
    site->eden = site->eden_bytes = UNKNOWN;
    site->acquired = site->acquired_bytes = site->short_lived = UNKNOWN;
    site->hidden = facts->history_count == 0;
}

static void count_eden(struct site *site, const struct site_past *facts)
{
    for (size_t i = facts->cohort_count;
         i-- > 0 && facts->cohorts[i].birth + 1 >= site->process->tick;) {
        site->eden += facts->cohorts[i].live;
        site->eden_bytes += facts->cohorts[i].bytes;
    }
}

void history_outline(const struct site_past *past, uint32_t now, uint8_t outline[SITE_TREND_POINTS])
{
    bool sized = kind_traits[past->kind].sized;
    int64_t values[SITE_TREND_POINTS];
    int64_t most = 1;
    int64_t value = 0;
    for (size_t i = 0, row = 0; i < SITE_TREND_POINTS; i++) {
        uint64_t tick = (uint64_t)now * (i + 1) / SITE_TREND_POINTS;
        for (; row < past->history_count && past->history[row].tick <= tick; row++)
            value = sized ? past->history[row].point.bytes : past->history[row].point.live;
        values[i] = value;
        most = MAX(most, value);
    }
    double scale = UINT8_MAX / (double)most;
    for (size_t i = 0; i < SITE_TREND_POINTS; i++)
        outline[i] = (uint8_t)MAX(values[i] > 0, (double)values[i] * scale + 0.5);
}

// A leak that many stacks reach gives each of them only a few handles. Such a site has kept
// something that it acquired after start-up, and has no shape of its own that explains it.
static bool is_trickle(const struct site *site, const struct site_past *past,
                       const struct growth *growth)
{
    enum { FEW_GENERATIONS = 8 };
    return !shape_is_steady(growth->shape) && past->cohort_count > 0 &&
           past->cohorts[past->cohort_count - 1].birth > site->process->tick / 32 &&
           growth->old_ever_released == 0 && (site->old > 0 || site->acquired <= site->live) &&
           (!shape_is_settled(growth->shape) || past->cohort_count < FEW_GENERATIONS);
}

void site_take_verdict(struct site *site, const struct judgement *judgement)
{
    site->verdict = judgement->verdict;
    site->reason = judgement->reason;
}

static void take_own_judgement(struct site *site, const struct judgement *judgement)
{
    const struct growth *growth = &judgement->evidence.growth;
    site_take_verdict(site, judgement);
    site->pattern = judgement->pattern;
    site->held = growth->held.live;
    site->generations = growth->generations;
    site->gained_bytes = kind_traits[site->kind].has_stack
                             ? 0
                             : (int64_t)((1 - site->untouched_share) * (double)growth->gain.bytes);
    site->growth_per_hour = growth->per_hour;
    site->growth_bytes_per_hour = growth->bytes_per_hour;
    site->doubt = judgement_doubt(judgement);
    // A worker's site may have too little weight until the rest of its cause is added.
    site->cut_short = growth->unbroken && site->process->private->is_worker;
}

struct judgement sites_judge_sum(struct site *const *sites, size_t count)
{
    g_auto(SiteSum) sum = sites_sum(sites, count);
    return judge_site(sites[0]->process->private->timeline, &sum.facts);
}

void site_judge_again(struct site *site)
{
    struct judgement judgement = sites_judge_sum(&site, 1);
    take_own_judgement(site, &judgement);
}

void sites_judge(struct process *process)
{
    struct process_private *private = process->private;
    private->connections = 0;
    for (guint i = 0; i < private->sites->len; i++) {
        const struct site *site = private->sites->pdata[i];
        private->connections += site->kind == KIND_CONNECTION ? site->live : 0;
    }
    g_autoptr(GArray) cohorts = g_array_new(false, false, sizeof(struct cohort));
    for (guint i = 0; i < private->sites->len; i++) {
        struct site *site = private->sites->pdata[i];
        if (!unpack_cohorts(site, cohorts))
            source_damaged(private->source, "a site");
        struct site_facts facts = {.pile.in_use = site->in_use};
        struct site_past *past = &facts.past;
        past->cohorts = (struct cohort *)cohorts->data;
        past->cohort_count = cohorts->len;
        past->history = history_store_read(private->history, site->number, &past->history_count);
        if (process->rewound)
            rewind_site(site, past);
        else
            count_eden(site, past);
        site->held = site->live;
        add_signs(&facts, site, NULL);
        history_outline(past, process->tick, site->trend);

        struct judgement judgement = judge_site(private->timeline, &facts);
        take_own_judgement(site, &judgement);
        site->trickle = is_trickle(site, past, &judgement.evidence.growth);
        if (site->trickle)
            keep_rows(site, past);
        if (site->held != site->live && site->commonest_label)
            // Count the copies of its label as they were before the shutdown.
            site_judge_again(site);
    }
    if (history_store_damaged(private->history))
        source_damaged(private->source, "the history");
}

char **site_evidence(const struct site *site)
{
    const struct timeline *timeline = site->process->private->timeline;
    const struct finding_part *part = site->part;
    g_autoptr(GStrvBuilder) evidence = g_strv_builder_new();
    if (part && site->owner && site->owner->part == part) {
        g_autofree char *sentence = g_strdup_printf("This heap belongs to unreleased %s.",
                                                    kind_traits[site->owner->kind].plural);
        g_strv_builder_add(evidence, sentence);
    } else if (part && (part->sites->len > 1 || part->sites->pdata[0] != site)) {
        g_strv_builder_add(evidence, "It was judged together with other sites of the same cause.");
    }
    if (part) {
        g_strv_builder_addv(evidence, (const char **)part->evidence);
    } else if (timeline) {
        if (site->diagnosis)
            g_strv_builder_add(evidence, site->diagnosis->text);
        struct judgement judgement = sites_judge_sum((struct site *const *)&site, 1);
        judgement_explain(&judgement, timeline, evidence);
    }
    return g_strv_builder_end(evidence);
}
