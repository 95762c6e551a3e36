// The conclusion, the findings and the processes of the page.
#include "report/html/content.h"

#include "model/generations.h"
#include "report/wording.h"
#include "text/words.h"

enum {
    MAX_FINDINGS = 50,
    MAX_PROCESSES = 40,
    MAX_PARTS = 12,
    MAX_WARNINGS = 20,
    MAX_ROOTS = 5,
    FINDING_LABELS = 5,
    FINDING_HANDLES = 4,
    MOST_SITES = 2000, // Of the first process. Each after it has half as many,
    FEWEST_SITES = 24, // down to this.
};

static json_t *of_parts(const struct content *content, const struct finding *finding)
{
    json_t *parts = json_array();
    for (guint i = 0; i < MIN(finding->parts->len, MAX_PARTS); i++) {
        const struct finding_part *part = finding->parts->pdata[i];
        json_array_append_new(
            parts, json_pack("[o o o]", content_take(process_title(part->process, content->placed)),
                             content_take(part_amount(part, &part->figures)),
                             content_take(wording_growth(finding->kind, &part->figures))));
    }
    return parts;
}

static json_t *of_finding(struct content *content, const struct finding *finding)
{
    const struct finding_part *lead = finding->lead;
    struct site **sites = (struct site **)lead->sites->pdata;
    json_t *history = lead->process->sites
                          ? content_series(lead->process, finding->kind,
                                           sites_generations(sites, lead->sites->len))
                          : json_null();
    return json_pack(
        "{ss ss so so so so sb so so so so so so si si so}", "verdict",
        verdict_name(finding->verdict), "kind", kind_traits[finding->kind].name, "headline",
        content_take(wording_finding(finding)), "location", content_text(finding->location),
        "place", content_take(wording_place(finding)), "remedy",
        content_take(wording_pool_remedy(finding)), "lastUse", lead->last_use, "evidence",
        content_sentences(lead->evidence), "departure", content_text(finding->departure), "labels",
        content_labels(lead->labels, FINDING_LABELS), "handles",
        content_handles(sites[0]->handles, FINDING_HANDLES), "stack",
        content_stack(content, lead->stack), "parts", of_parts(content, finding), "partCount",
        (int)finding->parts->len, "stackCount", (int)lead->sites->len, "history", history);
}

static json_t *of_limits(const struct process *process)
{
    json_t *limits = json_array();
    for (guint i = 0; i < process->limits->len; i++) {
        const struct limit *limit = &g_array_index(process->limits, struct limit, i);
        if (limit->used != UNKNOWN)
            json_array_append_new(limits,
                                  json_pack("[o f]", content_take(wording_limit(limit)),
                                            (double)limit->used / (double)MAX(limit->maximum, 1)));
    }
    return limits;
}

static json_t *of_resident(const struct process *process)
{
    json_t *array = json_array();
    const struct sample *sample = memory_last_sample(process);
    int64_t parts[MEMORY_PART_COUNT];
    if (sample && memory_split(sample, parts))
        for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++)
            json_array_append_new(
                array, json_pack("[s I]", memory_part_name(part), (json_int_t)parts[part]));
    return array;
}

static json_t *of_process(const struct content *content, const struct process *process,
                          bool has_findings)
{
    json_t *series = json_array();
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++) {
        json_t *one = content_series(process, kind, process_generations(process, kind));
        if (json_object_set_new(one, "kind", json_string(kind_traits[kind].name)) == 0)
            json_array_append_new(series, one);
    }
    json_t *warnings = json_array();
    for (guint i = 0; i < MIN(process->warnings->len, MAX_WARNINGS); i++)
        json_array_append_new(
            warnings, content_text(g_array_index(process->warnings, struct warning, i).text));
    json_t *roots = json_array();
    for (guint i = 0; i < MIN(process->roots->len, MAX_ROOTS); i++) {
        const struct root *root = &g_array_index(process->roots, struct root, i);
        json_array_append_new(
            roots, json_pack("[o I]", content_text(root->name), (json_int_t)root->retained_bytes));
    }
    return json_pack(
        "{so so so sb so so ss so so so so so}", "title",
        content_take(process_title(process, content->placed)), "command",
        content_text(process->command), "fate", content_take(process_fate(process)), "killed",
        process->oom_killed > 0, "forecast", content_take(wording_outlook(process, has_findings)),
        "memory", content_take(memory_explain(process)), "observed",
        words_time(process->observed_at).text, "warnings", warnings, "limits", of_limits(process),
        "resident", of_resident(process), "roots", roots, "series", series);
}

struct gathering {
    struct content content;
    bool has_findings;
    GPtrArray *described; // The most interesting processes, in order.
    json_t *processes;
    json_t *rows[MAX_PROCESSES];
    struct flames *flames;
};

static void gather(struct process *process, void *context)
{
    struct gathering *gathering = context;
    flames_add(gathering->flames, process);
    guint index = 0;
    if (!g_ptr_array_find(gathering->described, process, &index))
        return;
    json_array_set_new(gathering->processes, index,
                       of_process(&gathering->content, process, gathering->has_findings));
    gathering->rows[index] = json_array();
    content_add_sites(&gathering->content, gathering->rows[index], process, index,
                      MAX(MOST_SITES >> MIN(index, 16), FEWEST_SITES));
}

static json_t *of_conclusion(struct content *content, const struct conclusion *conclusion)
{
    json_t *findings = json_array();
    for (guint i = 0; i < MIN(conclusion->findings->len, MAX_FINDINGS); i++)
        json_array_append_new(findings, of_finding(content, conclusion->findings->pdata[i]));
    json_t *doubts = json_array();
    for (guint i = 0; i < conclusion->doubts->len; i++)
        json_array_append_new(doubts, content_text(conclusion->doubts->pdata[i]));
    json_t *counts = json_object();
    for (int verdict = VERDICT_COUNT; verdict-- > 0;)
        json_object_set_new(counts, verdict_name(verdict),
                            json_integer(conclusion->sites[verdict]));
    const struct selection *selection = content->request->selection;
    return json_pack("{so sb so sb sI so si so ss ss}", "verdict",
                     content_take(wording_verdict(conclusion)), "leaks", conclusion->leaks > 0,
                     "doubts", doubts, "filtered",
                     selection && (selection->kinds || selection->older_than_s > 0), "suppressed",
                     (json_int_t)conclusion->suppressed_sites, "findings", findings, "findingCount",
                     (int)conclusion->findings->len, "siteCounts", counts, "ranking",
                     ranking_name(content->request->ranking), "version", TENURE_VERSION);
}

json_t *content_of_report(const struct report_request *request, GError **error)
{
    const struct conclusion *conclusion = model_conclude(request->model, error);
    if (!conclusion)
        return NULL;
    const GPtrArray *all = model_processes(request->model);
    g_autoptr(GHashTable) frame_places = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) described = report_processes_by_interest(all, conclusion);
    g_ptr_array_set_size(described, (int)MIN(described->len, MAX_PROCESSES));
    struct gathering gathering = {
        .content = {request, report_processes_differ_in_place(all), json_array(), frame_places},
        .has_findings = conclusion->findings->len > 0,
        .described = described,
        .processes = json_array(),
        .flames = flames_new(request),
    };
    json_t *report = of_conclusion(&gathering.content, conclusion);
    for (guint i = 0; i < described->len; i++)
        json_array_append_new(gathering.processes, json_null());
    bool read = report_each_process(request, gather, &gathering, error);

    json_t *sites = json_array();
    for (guint i = 0; i < described->len; i++) {
        json_array_extend(sites, gathering.rows[i]);
        json_decref(gathering.rows[i]);
    }
    json_object_update_new(report, json_pack("{so si so so so}", "processes", gathering.processes,
                                             "processCount", (int)all->len, "sites", sites,
                                             "frames", gathering.content.frames, "flames",
                                             flames_finish(gathering.flames)));
    if (!read)
        g_clear_pointer(&report, json_decref);
    return report;
}
