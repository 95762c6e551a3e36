// Sums up the sites that make one finding in one process, and collects the evidence.
#include "model/private.h"

#include "text/words.h"

#include <string.h>

static int compare_label_counts(const void *left, const void *right)
{
    const struct label_count *a = left;
    const struct label_count *b = right;
    return a->live != b->live ? COMPARE(b->live, a->live) : strcmp(a->label, b->label);
}

static GArray *sum_labels(const GPtrArray *sites)
{
    GArray *sum = label_counts_new();
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < sites->len; i++) {
        const GArray *labels = ((struct site *)sites->pdata[i])->labels;
        for (guint j = 0; labels && j < labels->len; j++) {
            const struct label_count *count = &g_array_index(labels, struct label_count, j);
            guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, count->label));
            if (!place) {
                g_array_append_vals(sum, &(struct label_count){g_strdup(count->label)}, 1);
                place = sum->len;
                g_hash_table_insert(places, count->label, GUINT_TO_POINTER(place));
            }
            g_array_index(sum, struct label_count, place - 1).live += count->live;
        }
    }
    g_array_sort(sum, compare_label_counts);
    return sum;
}

static void sum_sites(struct finding_part *part)
{
    struct finding_figures *figures = &part->figures;
    figures->lost = figures->lost_bytes = UNKNOWN;
    for (guint i = 0; i < part->sites->len; i++) {
        struct site *site = part->sites->pdata[i];
        if (!site->part)
            site->part = part;
        part->verdict = MAX(part->verdict, site->verdict);
        part->confidence = MAX(part->confidence, site->confidence);
        part->estimated |= site->estimated;
        figures->live += site->live;
        figures->live_bytes += site->live_bytes;
        figures->owned_bytes += site->owned_bytes;
        if (site->scan) {
            figures->lost = MAX(figures->lost, 0) + site->scan->lost;
            figures->lost_bytes = MAX(figures->lost_bytes, 0) + site->scan->lost_bytes;
        }
    }
}

// Returns whether their growth, or a scan, shows the sites to be at fault.
static bool weigh_growth(struct finding_part *part, GStrvBuilder *evidence)
{
    const struct timeline *timeline = part->process->private->timeline;
    struct site **sites = (struct site **)part->sites->pdata;
    g_auto(SiteSum) sum = sites_sum(sites, part->sites->len);
    struct judgement judgement = judge_site(timeline, &sum.facts);
    if (judgement.freed_at_exit) {
        part->freed_at_exit = true;
        part->figures.live = judgement.held;
        part->figures.live_bytes = judgement.held_bytes;
    }
    part->figures.growth_per_hour = judgement.growth_per_hour;
    part->figures.growth_bytes_per_hour = judgement.growth_bytes_per_hour;
    struct site **gravest = sites;
    for (guint i = 1; i < part->sites->len; i++)
        if (sites[i]->own_verdict > (*gravest)->own_verdict)
            gravest = &sites[i];
    if (judgement.verdict < (*gravest)->own_verdict) { // The sum blurs what one site shows.
        site_sum_clear(&sum);
        sum = sites_sum(gravest, 1);
        judgement = judge_site(timeline, &sum.facts);
        part->figures.growth_per_hour = part->figures.growth_bytes_per_hour = 0;
        for (guint i = 0; i < part->sites->len; i++) {
            part->figures.growth_per_hour += sites[i]->growth_per_hour;
            part->figures.growth_bytes_per_hour += sites[i]->growth_bytes_per_hour;
        }
    }
    part->pattern = judgement.pattern;
    if (judgement.verdict < VERDICT_SUSPECT)
        return false;
    part->confidence = MAX(part->confidence, judgement.confidence);
    g_auto(GStrv) sentences = judgement_explain(&judgement, timeline, &sum.facts);
    g_strv_builder_addv(evidence, (const char **)sentences);
    return true;
}

static const struct diagnosis *gravest_diagnosis(const GPtrArray *sites, int64_t *affected)
{
    const struct diagnosis *gravest = NULL;
    for (guint i = 0; i < sites->len; i++) {
        const struct diagnosis *diagnosis = ((struct site *)sites->pdata[i])->diagnosis;
        if (!diagnosis || diagnosis == gravest || diagnosis->verdict < VERDICT_SUSPECT)
            continue;
        *affected += diagnosis->affected;
        if (!gravest || diagnosis->verdict > gravest->verdict)
            gravest = diagnosis;
    }
    return gravest;
}

// In a pool, the stack that opened a socket names only its first borrower.
static void blame_last_use(struct finding_part *part, const struct diagnosis *diagnosis)
{
    for (guint i = 0; i < part->sites->len; i++) {
        const GPtrArray *handles = ((struct site *)part->sites->pdata[i])->handles;
        for (guint j = 0; handles && j < handles->len; j++) {
            const struct handle *handle = handles->pdata[j];
            if (handle->diagnosis == diagnosis && handle->culprit && handle->use_stack != UNKNOWN) {
                part->stack = last_use_stack(handle, part->process->private->harmless_writers);
                part->last_use = true;
                return;
            }
        }
    }
}

static void note_reachability(const struct site *site, GStrvBuilder *evidence)
{
    if (site->scan && site->scan->lost > 0 && site->scan->indirect == site->scan->lost)
        g_strv_builder_add(evidence, "Only other lost blocks point to these: fix those first.");
    if (site->owned_lost_bytes > 0) {
        g_autofree char *sentence =
            g_strdup_printf("A scan found no pointer to %s of the heap inside.",
                            words_bytes((double)site->owned_lost_bytes).text);
        g_strv_builder_add(evidence, sentence);
    }
    g_autofree char *path = site_path_from_root(site);
    if (path && site->scan) {
        g_autofree char *sentence = g_strdup_printf(
            "%s alive by %s.", site->scan->lost > 0 ? "The rest are kept" : "Kept", path);
        g_strv_builder_add(evidence, sentence);
    }
}

struct finding_part *part_new(GPtrArray *sites, const struct peer *peer)
{
    sites_sort(sites, RANK_LEAK);
    const struct site *largest = sites->pdata[0];
    struct finding_part *part = g_new0(struct finding_part, 1);
    part->process = largest->process;
    part->sites = sites;
    sum_sites(part);

    int64_t affected = peer ? peer->diagnosis->affected : 0;
    const struct diagnosis *diagnosis =
        peer ? peer->diagnosis : gravest_diagnosis(sites, &affected);
    g_autoptr(GStrvBuilder) evidence = g_strv_builder_new();
    if (diagnosis &&
        (diagnosis->condition != CONDITION_LEFT_OPEN || part->verdict < VERDICT_LEAK)) {
        g_strv_builder_add(evidence, diagnosis->text);
        part->condition = diagnosis->condition;
        blame_last_use(part, diagnosis);
    }
    bool grows = !peer && weigh_growth(part, evidence);
    if (diagnosis && !grows)
        part->figures.live = MIN(part->figures.live, affected);
    note_reachability(largest, evidence);
    part->evidence = g_strv_builder_end(evidence);

    if (peer) {
        part->peer = g_strdup(peer->label);
        part->verdict = diagnosis->verdict;
    }
    part->labels = peer ? label_counts_new() : sum_labels(sites);
    if (!part->stack)
        part->stack = site_stack(largest);
    part->line_free_id =
        part->condition == CONDITION_SLOW_PEER
            ? id_mix_text(0, part->peer)
            : place_id(largest->kind, largest->acquirer, stack_blamed(part->stack));
    return part;
}

void part_free(struct finding_part *part)
{
    g_ptr_array_unref(part->sites);
    g_free(part->peer);
    g_free(part->stack);
    g_strfreev(part->evidence);
    g_array_unref(part->labels);
    g_free(part);
}
