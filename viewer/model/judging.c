// Puts each site before the judge.
#include "model/private.h"

#include "model/java.h"

static int64_t last_memory_use(const struct process *process)
{
    for (guint i = process->samples->len; i-- > 0;)
        if (g_array_index(process->samples, struct sample, i).memory_used > 0)
            return g_array_index(process->samples, struct sample, i).memory_used;
    return 0;
}

static struct timeline *timeline_of(const struct process *process)
{
    g_autofree struct timeline_sample *samples =
        g_new(struct timeline_sample, process->samples->len);
    for (guint i = 0; i < process->samples->len; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        samples[i] =
            (struct timeline_sample){sample->tick, sample->observed_at, sample->allocations};
    }
    bool orderly = process->state == PROCESS_EXITED || process->state == PROCESS_EXECED;
    enum ending otherwise = process->state == PROCESS_DIED ? ENDING_KILLED : ENDING_NONE;
    const struct limit *descriptors = process_limit(process, "descriptors");
    return timeline_new(&(struct process_facts){
        .tick = process->tick,
        .tick_us = process->tick_us,
        .old_after_ticks = process->old_after_ticks,
        .ending = orderly ? ENDING_ORDERLY : otherwise,
        .descriptors_exhausted =
            descriptors && descriptors->used + 2 >= descriptors->maximum ? descriptors->maximum : 0,
        .memory_exhausted = process->oom_killed > 0 ? last_memory_use(process) : 0,
        .java_heap_exhausted = java_heap_exhausted(process),
        .old_objects_collected_at = java_old_collected_at(process),
        .samples = samples,
        .sample_count = process->samples->len,
    });
}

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
static void keep_rows(struct site *site, const struct site_facts *facts)
{
    enum { MOST_OF_A_SITE = 16, MOST_IN_ALL = 1 << 18 };
    GArray *kept = site->process->private->kept_rows;
    if (facts->history_count > MOST_OF_A_SITE || kept->len > MOST_IN_ALL)
        return;
    site->first_kept_row = kept->len;
    site->kept_rows = facts->history_count;
    g_array_append_vals(kept, facts->history, facts->history_count);
}

static int64_t lost_blocks(const struct site *site)
{
    return site->scan ? MIN(site->scan->lost, site->live) : 0;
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

struct site_sum sites_sum(struct site *const *sites, size_t count)
{
    struct site_sum sum = {
        .history = sum_histories(sites, count),
        .cohorts = g_array_new(false, false, sizeof(struct cohort)),
    };
    g_autoptr(GArray) cohorts = g_array_new(false, false, sizeof(struct cohort));
    for (size_t i = 0; i < count; i++) {
        unpack_cohorts(sites[i], cohorts);
        cohorts_add(sum.cohorts, (struct cohort *)cohorts->data, cohorts->len);
        sum.facts.kind = sites[i]->kind;
        sum.facts.estimated |= sites[i]->estimated;
        sum.facts.acquired += MAX(sites[i]->acquired, 0);
        sum.facts.short_lived += MAX(sites[i]->short_lived, 0);
        sum.facts.lost += lost_blocks(sites[i]);
    }
    sum.facts.history = (struct history_row *)sum.history->data;
    sum.facts.history_count = sum.history->len;
    sum.facts.cohorts = (struct cohort *)sum.cohorts->data;
    sum.facts.cohort_count = sum.cohorts->len;
    return sum;
}

void site_sum_clear(struct site_sum *sum)
{
    g_array_unref(sum->history);
    g_array_unref(sum->cohorts);
}

static void rewind_site(struct site *site, const struct site_facts *facts)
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

static void count_eden(struct site *site, const struct site_facts *facts)
{
    for (size_t i = facts->cohort_count;
         i-- > 0 && facts->cohorts[i].birth + 1 >= site->process->tick;) {
        site->eden += facts->cohorts[i].live;
        site->eden_bytes += facts->cohorts[i].bytes;
    }
}

static void draw_trend(struct site *site, const struct site_facts *facts)
{
    bool sized = kind_traits[site->kind].sized;
    int64_t values[SITE_TREND_POINTS];
    int64_t most = 1;
    int64_t value = 0;
    for (size_t i = 0, row = 0; i < SITE_TREND_POINTS; i++) {
        uint64_t tick = (uint64_t)site->process->tick * (i + 1) / SITE_TREND_POINTS;
        for (; row < facts->history_count && facts->history[row].tick <= tick; row++)
            value = sized ? facts->history[row].point.bytes : facts->history[row].point.live;
        values[i] = value;
        most = MAX(most, value);
    }
    double scale = UINT8_MAX / (double)most;
    for (size_t i = 0; i < SITE_TREND_POINTS; i++)
        site->trend[i] = (uint8_t)MAX(values[i] > 0, (double)values[i] * scale + 0.5);
}

// A leak that many stacks reach gives each of them only a few handles. Such a site has kept
// something that it acquired after start-up, and has no shape of its own that explains it.
static bool is_trickle(const struct site *site, const struct site_facts *facts,
                       const struct judgement *judgement)
{
    enum { FEW_GENERATIONS = 8 };
    if (judgement->verdict == VERDICT_LEAK || facts->cohort_count == 0 ||
        facts->cohorts[facts->cohort_count - 1].birth <= site->process->tick / 32)
        return false;
    for (size_t i = 0; i < facts->history_count; i++)
        if (facts->history[i].point.old_released > 0)
            return false;
    return (site->old > 0 || site->acquired <= site->live) &&
           (judgement->verdict != VERDICT_BOUNDED || facts->cohort_count < FEW_GENERATIONS);
}

void sites_judge(struct process *process)
{
    struct process_private *private = process->private;
    private->timeline = timeline_of(process);
    g_autoptr(GArray) cohorts = g_array_new(false, false, sizeof(struct cohort));
    for (guint i = 0; i < private->sites->len; i++) {
        struct site *site = private->sites->pdata[i];
        if (!unpack_cohorts(site, cohorts))
            source_damaged(private->source, "a site");
        struct site_facts facts = {
            .kind = site->kind,
            .cohorts = (struct cohort *)cohorts->data,
            .cohort_count = cohorts->len,
            .estimated = site->estimated,
        };
        facts.history = history_store_read(private->history, site->number, &facts.history_count);
        if (process->rewound)
            rewind_site(site, &facts);
        else
            count_eden(site, &facts);
        facts.acquired = MAX(site->acquired, 0);
        facts.short_lived = MAX(site->short_lived, 0);
        facts.lost = lost_blocks(site);
        draw_trend(site, &facts);

        struct judgement judgement = judge_site(private->timeline, &facts);
        site->verdict = site->own_verdict = judgement.verdict;
        site->pattern = judgement.pattern;
        site->confidence = judgement.confidence;
        site->growth_per_hour = judgement.growth_per_hour;
        site->growth_bytes_per_hour = judgement.growth_bytes_per_hour;
        site->trickle = is_trickle(site, &facts, &judgement);
        site->generations = judgement.generations;
        if (site->trickle)
            keep_rows(site, &facts);
    }
    if (history_store_damaged(private->history))
        source_damaged(private->source, "the history");
}

char **site_evidence(const struct site *site)
{
    const struct timeline *timeline = site->process->private->timeline;
    g_autoptr(GStrvBuilder) evidence = g_strv_builder_new();
    if (site->of_jvm && site->verdict == VERDICT_UNDECIDED)
        g_strv_builder_add(evidence, "This is the JVM's own, and grows as it loads and compiles "
                                     "code, so it is not counted as a leak.");
    if (site->part && site->part->sites->len > 1) {
        g_autofree char *sentence = g_strdup_printf(
            "It is one of %u sites that were judged together.", site->part->sites->len);
        g_strv_builder_add(evidence, sentence);
    }
    if (site->part && site->owner && site->owner->part == site->part) {
        g_autofree char *sentence = g_strdup_printf("This heap belongs to unreleased %s.",
                                                    kind_traits[site->owner->kind].plural);
        g_strv_builder_add(evidence, sentence);
    }
    if (site->part) {
        g_strv_builder_addv(evidence, (const char **)site->part->evidence);
    } else if (timeline) {
        if (site->diagnosis)
            g_strv_builder_add(evidence, site->diagnosis->text);
        g_auto(SiteSum) sum = sites_sum((struct site *const *)&site, 1);
        struct judgement judgement = judge_site(timeline, &sum.facts);
        g_auto(GStrv) sentences = judgement_explain(&judgement, timeline, &sum.facts);
        g_strv_builder_addv(evidence, (const char **)sentences);
    }
    return g_strv_builder_end(evidence);
}
