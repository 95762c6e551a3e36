// Has each cause in a process judged as a whole, and makes the parts of findings from them.
#include "model/lines.h"
#include "model/private.h"

static struct judgement judge_sites(const struct cause *cause, const GPtrArray *sites)
{
    g_auto(SiteSum) sum = sites_sum((struct site **)sites->pdata, sites->len);
    sum.facts.pile.in_use |= cause->shared.pile.in_use;
    sum.facts.in_every_worker = cause->shared.in_every_worker;
    sum.facts.bytes_of_other_leaks = cause->shared.bytes_of_other_leaks;
    sum.facts.bytes_gained_beside = cause->shared.bytes_gained_beside;
    for (guint i = 0; i < sites->len; i++)
        sum.facts.bytes_gained_beside -= (double)((struct site *)sites->pdata[i])->gained_bytes;
    return judge_site(((struct site *)sites->pdata[0])->process->private->timeline, &sum.facts);
}

// A sum can blur what one site shows, and a handle's heap can prove what its count does not.
static void judge_cause(struct cause *cause)
{
    const struct site *first = cause->sites->pdata[0];
    g_autoptr(GPtrArray) lost_heap = g_ptr_array_new();
    g_autoptr(GPtrArray) gravest = g_ptr_array_new();
    g_ptr_array_add(gravest, (void *)first);
    for (guint i = 0; i < cause->all_sites->len; i++) {
        struct site *site = cause->all_sites->pdata[i];
        if (site->verdict > ((struct site *)gravest->pdata[0])->verdict)
            gravest->pdata[0] = site;
        if (first->kind != KIND_HEAP && site_lost(site) > 0)
            g_ptr_array_add(lost_heap, site);
    }
    cause->judgement = judge_sites(cause, cause->sites);
    cause->growth = cause->judgement.evidence.growth;
    cause->witness = NULL;
    const GPtrArray *witnesses[] = {lost_heap, gravest};
    for (size_t i = 0; i < G_N_ELEMENTS(witnesses) && cause->all_sites->len > 1; i++) {
        if (witnesses[i]->len == 0)
            continue;
        struct judgement judgement = judge_sites(cause, witnesses[i]);
        if (judgement.verdict > cause->judgement.verdict) {
            cause->judgement = judgement;
            cause->witness = witnesses[i]->pdata[0];
        }
    }
}

static void conclude_cause(struct process *process, const struct cause *cause)
{
    const struct judgement *judgement = &cause->judgement;
    struct finding_part *part = judgement->verdict >= VERDICT_GROWING ? part_new(cause) : NULL;
    if (part)
        g_ptr_array_add(process->private->parts, part);
    if (process->private->is_worker && judgement_was_cut_short(judgement))
        g_ptr_array_add(process->private->cut_short, cause->id);
    for (guint i = 0; i < cause->all_sites->len; i++) {
        struct site *site = cause->all_sites->pdata[i];
        if (site->part)
            continue; // It feeds several pools.
        site->part = part;
        if (part) {
            site_take_verdict(site, judgement);
            site->doubt = i == 0 ? judgement_doubt(judgement) : 0;
        } else {
            // The verdict depends on whose code it is, which is known only now.
            site_judge_again(site);
        }
    }
}

static void excuse_cause(const struct cause *cause)
{
    for (guint i = 0; i < cause->all_sites->len; i++) {
        struct site *site = cause->all_sites->pdata[i];
        if (site->part)
            continue;
        site->verdict = MIN(site->verdict, VERDICT_UNDECIDED);
        site->reason = REASON_UNSETTLED;
        site->doubt = 0;
    }
}

// `owned` leads from a site of handles to the sites of the heap inside them.
static struct cause cause_of(const GPtrArray *lines, GHashTable *owned)
{
    const struct line *lead = lines->pdata[0];
    const struct site *first = line_site(lead);
    struct cause cause = {g_ptr_array_new(), g_ptr_array_new(), lines};
    for (guint i = 0; i < lines->len; i++) {
        const struct line *line = lines->pdata[i];
        if (line_site(line)->kind == first->kind)
            g_ptr_array_extend(cause.sites, line->sites, NULL, NULL);
        g_ptr_array_extend(cause.all_sites, line->sites, NULL, NULL);
    }
    for (guint i = 0; i < cause.all_sites->len; i++) {
        struct site *site = cause.all_sites->pdata[i];
        GPtrArray *inside = g_hash_table_lookup(owned, site);
        if (inside)
            g_ptr_array_extend(cause.all_sites, inside, NULL, NULL);
        if (site_goes_with_owner(site) && site_lost(site) > 0)
            site->provenance = site_provenance(site, lead->stack);
        cause.shared.bytes_gained_beside += (double)site->gained_bytes;
        // A pool's connections are in use if their sockets are.
        cause.shared.pile.in_use |= site->in_use && !kind_traits[first->kind].has_peer;
    }
    const struct process_private *private = first->process->private;
    cause.id = GSIZE_TO_POINTER(place_id(first->kind, first->acquirer, stack_blamed(lead->stack)));
    cause.shared.in_every_worker =
        private->is_worker &&
        g_hash_table_contains(private->source->model->in_every_worker, cause.id);
    return cause;
}

static void cause_clear(void *item)
{
    g_ptr_array_unref(((struct cause *)item)->sites);
    g_ptr_array_unref(((struct cause *)item)->all_sites);
}

static void group_by_cause(struct process *process)
{
    g_autoptr(GPtrArray) lines = lines_find(process);
    g_autoptr(GHashTable) owned =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < process->private->sites->len; i++) {
        struct site *site = process->private->sites->pdata[i];
        if (!site_goes_with_owner(site) || site->held == 0)
            continue;
        if (!g_hash_table_contains(owned, site->owner))
            g_hash_table_insert(owned, site->owner, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(owned, site->owner), site);
    }
    g_autoptr(GPtrArray) joined = lines_join(lines);
    g_autoptr(GArray) causes = array_new_clearing(sizeof(struct cause), cause_clear);
    double leaked[RESOURCE_COUNT] = {0};
    for (guint i = 0; i < joined->len; i++) {
        struct cause cause = cause_of(joined->pdata[i], owned);
        judge_cause(&cause);
        if (cause.judgement.verdict == VERDICT_LEAK)
            leaked[kind_weighed_in(cause.judgement.evidence.kind)] +=
                cause.shared.bytes_gained_beside;
        g_array_append_val(causes, cause);
    }
    for (guint i = 0; i < causes->len; i++) {
        struct cause *cause = &g_array_index(causes, struct cause, i);
        cause->shared.bytes_of_other_leaks =
            leaked[kind_weighed_in(cause->judgement.evidence.kind)];
        if (cause->judgement.verdict == VERDICT_GROWING && cause->shared.bytes_of_other_leaks > 0)
            judge_cause(cause);
        if (stalls_explain(process, cause))
            excuse_cause(cause);
        else
            conclude_cause(process, cause);
    }
}

// The leases say who borrowed each socket, so they are the finding.
static bool has_lost_leases(const struct process *process, const struct peer *peer)
{
    for (guint i = 0; i < process->private->sites->len; i++) {
        const struct site *site = process->private->sites->pdata[i];
        if (!site->hidden && site_leases_from(site, peer->label) &&
            (site->verdict >= VERDICT_SUSPECT ||
             (site->diagnosis && site->diagnosis->verdict >= VERDICT_SUSPECT)))
            return true;
    }
    return false;
}

// A pool that is a leak by its growth is left to be found by its line, with the diagnosis as
// evidence.
static void group_peer(struct process *process, const struct peer *peer)
{
    if (!peer->diagnosis || peer->diagnosis->verdict < VERDICT_SUSPECT ||
        (peer->diagnosis->condition != CONDITION_SLOW_PEER && has_lost_leases(process, peer)))
        return;
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    for (guint i = 0; i < peer->handles->len; i++) {
        struct site *site = ((struct handle *)peer->handles->pdata[i])->site;
        bool grows = !site->part && site->verdict >= VERDICT_SUSPECT;
        if (((struct handle *)peer->handles->pdata[i])->diagnosis && !grows &&
            !g_ptr_array_find(sites, site, NULL))
            g_ptr_array_add(sites, site);
    }
    if (sites->len == 0)
        return;
    sites_sort(sites, RANK_LIVE);
    struct site_facts facts = {.past.kind = KIND_SOCKET, .diagnosis = peer->diagnosis};
    struct cause cause = {sites, sites, .peer = peer,
                          .judgement = judge_site(process->private->timeline, &facts)};
    cause.judgement.pattern = ((struct site *)sites->pdata[0])->pattern;
    conclude_cause(process, &cause);
}

// A runtime has thousands of sites of its own, most of them larger than any of the application's.
static void mark_sites_of_runtime(const struct process *process)
{
    for (guint i = 0; i < process->private->sites->len; i++) {
        struct site *site = process->private->sites->pdata[i];
        if (site->live == 0 ||
            (kind_traits[site->kind].collected && site->reason == REASON_SETTLED))
            continue;
        g_autofree struct stack *stack = stack_read(process, site->stack, 0);
        site->provenance = site_provenance(site, stack);
        if (site->provenance >= CODE_COLLECTOR && site->reason != REASON_SETTLED)
            site_judge_again(site);
    }
}

void parts_find(struct process *process)
{
    if (process->runtime->provenance)
        mark_sites_of_runtime(process);
    for (guint i = 0; i < process->peers->len; i++)
        group_peer(process, process->peers->pdata[i]);
    group_by_cause(process);
    stalls_conclude(process);
}
