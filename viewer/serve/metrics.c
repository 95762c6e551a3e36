#include "serve/metrics.h"

#include "model/runtime.h"
#include "serve/exposition.h"
#include "serve/identity.h"

enum { MAX_PEERS = 20, MAX_FINDINGS = 10 }; // For each process.

enum metric {
    RECORDINGS,
    UNREADABLE,
    LEFT_OUT,
    UP,
    RECORDED,
    INCOMPLETE,
    OOM_KILLED,
    STARTED,
    OBSERVED,
    RESIDENT,
    ALLOCATED,
    LIVE,
    LIVE_BYTES,
    OLD,
    OLD_BYTES,
    LIMIT,
    LIMIT_USED,
    EXHAUSTION,
    PEER_SOCKETS,
    FINDINGS,
    LEAK,
    LEAK_BYTES,
    LEAK_GROWTH,
    LEAK_GROWTH_BYTES,
    METRIC_COUNT
};

static struct family families[METRIC_COUNT] = {
    [RECORDINGS] = {"tenure_recordings", "Recordings that were looked at."},
    [UNREADABLE] = {"tenure_recordings_unreadable", "Recordings that could not be read."},
    [LEFT_OUT] = {"tenure_processes_left_out", "Processes beyond the most that are listed."},
    [UP] = {"tenure_process_up", "1 if the process is known to be running."},
    [RECORDED] = {"tenure_process_recorded", "1 if a recorder is watching the process."},
    [INCOMPLETE] = {"tenure_process_incomplete", "1 if part of what it holds was not seen."},
    [OOM_KILLED] = {"tenure_process_oom_killed", "1 if it was killed for lack of memory."},
    [STARTED] = {"tenure_process_start_time_seconds", "When monitoring began, since 1970."},
    [OBSERVED] = {"tenure_process_observed_time_seconds", "When it was last observed, since 1970."},
    [RESIDENT] = {"tenure_resident_bytes", "Resident memory."},
    [ALLOCATED] = {"tenure_allocated_bytes_total", "Heap allocated so far."},
    [LIVE] = {"tenure_live_handles", "Handles acquired and not released."},
    [LIVE_BYTES] = {"tenure_live_bytes", "Memory in the live handles."},
    [OLD] = {"tenure_old_handles", "Live handles in the old generation."},
    [OLD_BYTES] = {"tenure_old_bytes", "Memory in the old handles."},
    [LIMIT] = {"tenure_limit_maximum", "The nearest limit on a resource, in bytes or descriptors."},
    [LIMIT_USED] = {"tenure_limit_used", "How much counts against that limit."},
    [EXHAUSTION] = {"tenure_limit_exhaustion_seconds",
                    "Time until the limit is reached. Absent if there is no forecast."},
    [PEER_SOCKETS] = {"tenure_peer_sockets", "Open sockets by peer."},
    [FINDINGS] = {"tenure_findings", "Leaks and suspects in the process."},
    [LEAK] = {"tenure_leak_handles", "Handles held by one of the process's leading findings."},
    [LEAK_BYTES] = {"tenure_leak_bytes", "Memory that the finding holds."},
    [LEAK_GROWTH] = {"tenure_leak_growth_handles_per_second",
                     "How fast the finding gains handles."},
    [LEAK_GROWTH_BYTES] = {"tenure_leak_growth_bytes_per_second", "How fast it gains memory."},
};

struct scrape {
    GHashTable *identities;  // A set of label strings.
    GHashTable *exported;    // From process to struct exported_process.
    GPtrArray *own_families; // Of struct own_family.
};

struct own_family {
    const struct runtime_metric *metric;
    struct family family;
    char name[80];
};

struct exported_process {
    const char *labels;
    int findings[VERDICT_COUNT];
    int listed;
};

static void put(enum metric metric, const GString *labels, double value)
{
    exposition_sample(&families[metric], labels, value);
}

static GString *labels_with(const struct exported_process *exported, const char *name,
                            const char *value)
{
    GString *labels = g_string_new(exported->labels);
    exposition_label(labels, name, value);
    return labels;
}

static void put_holdings(const struct exported_process *exported, const struct process *process)
{
    if (process->samples->len == 0)
        return;
    const struct sample *last =
        &g_array_index(process->samples, struct sample, process->samples->len - 1);
    g_autoptr(GString) own = g_string_new(exported->labels);
    put(RESIDENT, own, (double)last->rss);
    if (process_sees_heap(process))
        put(ALLOCATED, own, (double)last->allocated_bytes);
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++) {
        const struct kind_total *total = &last->kinds[kind];
        if ((kind == KIND_HEAP && !process_sees_heap(process)) ||
            (kind_traits[kind].collected && total->live == 0))
            continue;
        g_autoptr(GString) labels = labels_with(exported, "kind", kind_traits[kind].name);
        put(LIVE, labels, (double)total->live);
        put(OLD, labels, (double)total->old);
        if (kind_traits[kind].sized) {
            put(LIVE_BYTES, labels, (double)total->bytes);
            put(OLD_BYTES, labels, (double)total->old_bytes);
        }
    }
}

static void put_limits(const struct exported_process *exported, const struct process *process)
{
    for (guint i = 0; i < process->limits->len; i++) {
        const struct limit *limit = &g_array_index(process->limits, struct limit, i);
        g_autoptr(GString) labels = labels_with(exported, "resource", limit->name);
        put(LIMIT, labels, (double)limit->maximum);
        put(LIMIT_USED, labels, (double)limit->used);
        put(EXHAUSTION, labels, limit->exhausted_in_s);
    }
}

// Clients come and go without end, so only the peers that the process connected to are named.
static void put_peers(const struct exported_process *exported, const struct process *process)
{
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int64_t others = 0;
    for (guint i = 0; i < process->peers->len; i++) {
        const struct peer *peer = process->peers->pdata[i];
        g_autoptr(GString) labels = labels_with(exported, "peer", peer->label);
        if (peer->outgoing && g_hash_table_size(named) < MAX_PEERS &&
            g_hash_table_add(named, g_strdup(labels->str)))
            put(PEER_SOCKETS, labels, (double)peer->live);
        else
            others += peer->live;
    }
    g_autoptr(GString) labels = labels_with(exported, "peer", "other");
    put(PEER_SOCKETS, labels, (double)others);
}

static struct family *family_of(GPtrArray *own_families, const struct runtime_metric *metric)
{
    for (guint i = 0; i < own_families->len; i++) {
        struct own_family *own = own_families->pdata[i];
        if (g_str_equal(own->metric->name, metric->name))
            return &own->family;
    }
    struct own_family *own = g_new(struct own_family, 1);
    *own = (struct own_family){metric, {own->name, metric->help}};
    g_snprintf(own->name, sizeof own->name, "tenure_%s", metric->name);
    g_ptr_array_add(own_families, own);
    return &own->family;
}

static void put_runtime(const struct scrape *scrape, const struct exported_process *exported,
                        const struct process *process)
{
    for (const struct runtime_metric *metric = process->runtime->metrics;
         process->samples && metric && metric->name; metric++) {
        g_autoptr(GString) labels = g_string_new(exported->labels);
        const char *value = metric->label ? metric->label_value(process) : NULL;
        if (value)
            exposition_label(labels, metric->label, value);
        if (process->state == PROCESS_RUNNING || metric->outlasts_process)
            exposition_sample(family_of(scrape->own_families, metric), labels,
                              metric->value(process));
    }
}

static void put_process(struct process *process, void *context)
{
    struct scrape *scrape = context;
    struct exported_process *exported = g_new0(struct exported_process, 1);
    exported->labels = identity_labels(process, scrape->identities);
    g_hash_table_insert(scrape->exported, process, exported);

    g_autoptr(GString) labels = g_string_new(exported->labels);
    put(UP, labels, fleet_process_is_up(process));
    put(RECORDED, labels, process->state == PROCESS_RUNNING);
    put(INCOMPLETE, labels, process->incomplete);
    put(OOM_KILLED, labels, process->state == PROCESS_RUNNING ? 0 : process->oom_killed);
    put(STARTED, labels, (double)process->started_at / G_USEC_PER_SEC);
    put(OBSERVED, labels, (double)process->observed_at / G_USEC_PER_SEC);
    put_runtime(scrape, exported, process);
    if (process->state != PROCESS_RUNNING)
        return; // Its last figures would pass for present ones.
    put_holdings(exported, process);
    put_limits(exported, process);
    put_peers(exported, process);
}

// A finding has several parts in one process if its sockets go to several peers.
static void put_finding(const struct finding *finding, const struct process *process,
                        struct exported_process *exported)
{
    struct finding_figures sum = {0};
    enum verdict verdict = VERDICT_SUSPECT;
    for (guint i = 0; i < finding->parts->len; i++) {
        const struct finding_part *part = finding->parts->pdata[i];
        if (part->process != process)
            continue;
        verdict = part->verdict == VERDICT_LEAK ? VERDICT_LEAK : verdict;
        sum.live += part->figures.live;
        sum.live_bytes += part->figures.live_bytes + part->figures.owned_bytes;
        sum.growth_per_hour += part->figures.growth_per_hour;
        sum.growth_bytes_per_hour += part->figures.growth_bytes_per_hour;
    }
    exported->findings[verdict]++;
    if (exported->listed++ >= MAX_FINDINGS)
        return;
    g_autofree char *id = g_strdup_printf(SITE_ID_FORMAT, finding->id);
    g_autoptr(GString) labels = labels_with(exported, "kind", kind_traits[finding->kind].name);
    exposition_label(labels, "verdict", verdict_name(verdict));
    exposition_label(labels, "site", id);
    exposition_label(labels, "location", finding->location);
    put(LEAK, labels, (double)sum.live);
    put(LEAK_GROWTH, labels, sum.growth_per_hour / 3600);
    if (sum.live_bytes > 0)
        put(LEAK_BYTES, labels, (double)sum.live_bytes);
    if (kind_traits[finding->kind].sized)
        put(LEAK_GROWTH_BYTES, labels, sum.growth_bytes_per_hour / 3600);
}

static void put_findings(const struct scrape *scrape, const struct conclusion *conclusion)
{
    for (guint i = 0; i < conclusion->findings->len; i++) {
        const struct finding *finding = conclusion->findings->pdata[i];
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        for (guint j = 0; j < finding->parts->len; j++) {
            const struct finding_part *part = finding->parts->pdata[j];
            struct process *process = part->process;
            if (part->verdict >= VERDICT_SUSPECT && !part->is_over &&
                process->state == PROCESS_RUNNING && g_hash_table_add(seen, process))
                put_finding(finding, process, g_hash_table_lookup(scrape->exported, process));
        }
    }
}

static void put_finding_counts(void *process, void *value, void *data G_GNUC_UNUSED)
{
    static const enum verdict verdicts[] = {VERDICT_LEAK, VERDICT_SUSPECT};
    const struct exported_process *exported = value;
    if (((struct process *)process)->state != PROCESS_RUNNING)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        g_autoptr(GString) labels = labels_with(exported, "verdict", verdict_name(verdicts[i]));
        put(FINDINGS, labels, exported->findings[verdicts[i]]);
    }
}

bool metrics_write(struct fleet *fleet, const struct selection *selection, FILE *out,
                   GError **error)
{
    g_autoptr(GHashTable) identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) exported = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) own_families = g_ptr_array_new_with_free_func(g_free);
    struct scrape scrape = {identities, exported, own_families};
    struct fleet_view view = fleet_look(fleet, selection, true, put_process, &scrape);
    g_autoptr(Model) model = view.model;
    const struct conclusion *conclusion = model_conclude(model, error);
    if (conclusion)
        put_findings(&scrape, conclusion);
    g_hash_table_foreach(exported, put_finding_counts, NULL);

    g_autoptr(GString) none = g_string_new(NULL);
    put(RECORDINGS, none, (double)view.recordings);
    put(UNREADABLE, none, (double)view.unreadable + !model_check(model, NULL));
    put(LEFT_OUT, none, (double)view.left_out);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        exposition_flush(&families[metric], out);
    for (guint i = 0; i < own_families->len; i++)
        exposition_flush(&((struct own_family *)own_families->pdata[i])->family, out);
    return conclusion != NULL;
}
