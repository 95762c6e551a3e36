// The conclusion, the findings and the processes of the page.
#include "report/html/content.h"

#include "model/generations.h"
#include "report/wording.h"
#include "text/words.h"

enum {
    MAX_PROCESSES = 40,
    MAX_PARTS = 12,
    MAX_WARNINGS = 20,
    FINDING_HANDLES = 4,
    MOST_SITES = 2000, // Of the first process. Each after it has half as many,
    FEWEST_SITES = 24, // down to this.
};

static const struct member conclusion_members[] = {
    {"leaks"}, {"suppressed_sites"}, {"doubts", MAX_WARNINGS}, {"notes", MAX_WARNINGS}, {0},
};
static const struct member finding_members[] = {
    {"verdict"},      {"kind"},      {"location"},
    {"release_with"}, {"departure"}, {"stack_is_last_use"},
    {"evidence", 20}, {"labels", 5}, {0},
};
static const struct member process_members[] = {
    {"command"}, {"memory"}, {"warnings", MAX_WARNINGS}, {"roots", 5}, {0},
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

static json_t *of_pieces(const struct finding_part *part)
{
    json_t *pieces = json_array();
    for (guint i = 0; i < MIN(part->pieces->len, MAX_PARTS); i++) {
        const struct piece *piece = &g_array_index(part->pieces, struct piece, i);
        json_array_append_new(pieces, json_pack("[s o o]", "", content_text(piece->location),
                                                content_take(piece_amount(piece))));
    }
    return pieces;
}

static json_t *of_finding(struct content *content, const struct finding *finding)
{
    const struct finding_part *lead = finding->lead;
    struct site **sites = (struct site **)lead->sites->pdata;
    json_t *history = lead->process->sites
                          ? content_series(lead->process, finding->kind,
                                           sites_generations(sites, lead->sites->len))
                          : json_null();
    return content_extend(
        json_of_finding(finding), finding_members,
        json_pack("{so si so so so so so so si si so}", "pieces", of_pieces(lead), "piece_count",
                  (int)lead->pieces->len, "headline", content_take(wording_finding(finding)),
                  "place", content_take(wording_place(finding)), "remedy",
                  content_take(wording_pool_remedy(finding)), "handles",
                  content_handles(sites[0]->handles, FINDING_HANDLES), "stack",
                  content_stack(content, lead->stack), "parts", of_parts(content, finding),
                  "part_count", (int)finding->parts->len, "stack_count", (int)lead->sites->len,
                  "history", history));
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

// Its gravest finding, or NULL. If it ran out of memory, one of memory comes first.
static const struct finding *finding_in(const GPtrArray *findings, const struct process *process)
{
    const struct finding *gravest = NULL;
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];
        for (guint j = 0; j < finding->parts->len; j++) {
            if (((struct finding_part *)finding->parts->pdata[j])->process != process)
                continue;
            if (process->oom_killed <= 0 || kind_traits[finding->kind].sized)
                return finding;
            gravest = gravest ? gravest : finding;
        }
    }
    return gravest;
}

static json_t *of_process(const struct content *content, const struct process *process)
{
    json_t *series = json_array();
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++) {
        json_t *one = content_series(process, kind, process_generations(process, kind));
        if (json_is_null(one))
            continue;
        const struct limit *limit = process_limit(process, kind_traits[kind].resource);
        if (limit && resource_traits[limit->resource].measure == kind)
            json_object_set_new(one, "limit", json_integer(limit->maximum));
        json_array_append_new(series, one);
    }
    const GPtrArray *findings = content->conclusion->findings;
    const struct finding *finding = finding_in(findings, process);
    return content_extend(
        json_of_process(process), process_members,
        json_pack("{so so sb ss? ss so ss so so}", "title",
                  content_take(process_title(process, content->placed)), "fate",
                  content_take(process_fate(process)), "killed", process_ended_badly(process),
                  "verdict", finding ? verdict_name(finding->verdict) : NULL, "leading_kind",
                  kind_traits[finding ? finding->kind : KIND_HEAP].name, "forecast",
                  content_take(wording_outlook(process, findings->len > 0)), "observed",
                  words_time(process->observed_at).text, "limits", of_limits(process), "series",
                  series));
}

struct gathering {
    struct content content;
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
    json_array_set_new(gathering->processes, index, of_process(&gathering->content, process));
    gathering->rows[index] = json_array();
    content_add_sites(&gathering->content, gathering->rows[index], process, index,
                      MAX(MOST_SITES >> MIN(index, 16), FEWEST_SITES));
}

static json_t *of_conclusion(struct content *content)
{
    const struct conclusion *conclusion = content->conclusion;
    json_t *findings = json_array();
    for (guint i = 0; i < MIN(conclusion->findings->len, CONTENT_MAX_FINDINGS); i++)
        json_array_append_new(findings, of_finding(content, conclusion->findings->pdata[i]));
    g_autoptr(GPtrArray) sentences =
        report_warnings(model_processes(content->request->model), conclusion);
    json_t *warnings = json_array();
    for (guint i = 0; i < MIN(sentences->len, MAX_WARNINGS); i++)
        json_array_append_new(warnings, content_text(sentences->pdata[i]));
    json_t *growing = json_array();
    for (guint i = 0; i < MIN(conclusion->growing->len, CONTENT_MAX_FINDINGS); i++)
        json_array_append_new(growing,
                              content_take(wording_growing(conclusion->growing->pdata[i])));
    json_t *counts = json_object();
    for (int verdict = VERDICT_COUNT; verdict-- > 0;)
        json_object_set_new(counts, verdict_name(verdict),
                            json_integer(conclusion->sites[verdict]));
    const struct selection *selection = content->request->selection;
    return content_extend(
        json_of_conclusion(conclusion), conclusion_members,
        json_pack("{so so so si sb so si so ss ss}", "growing", growing, "verdict",
                  content_take(wording_verdict(conclusion)), "warnings", warnings, "warning_count",
                  (int)sentences->len, "filtered",
                  selection && (selection->kinds || selection->older_than_s > 0), "findings",
                  findings, "finding_count", (int)conclusion->findings->len, "site_counts", counts,
                  "ranking", ranking_name(content->request->ranking), "version", TENURE_VERSION));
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
        .content = {request, conclusion, report_processes_differ_in_place(all), json_array(),
                    frame_places},
        .described = described,
        .processes = json_array(),
        .flames = flames_new(request),
    };
    json_t *report = of_conclusion(&gathering.content);
    for (guint i = 0; i < described->len; i++)
        json_array_append_new(gathering.processes, json_null());
    bool read = report_each_process(request, gather, &gathering, error);

    json_t *sites = json_array();
    for (guint i = 0; i < described->len; i++) {
        json_array_extend(sites, gathering.rows[i]);
        json_decref(gathering.rows[i]);
    }
    json_object_update_new(report, json_pack("{so si so so so}", "processes", gathering.processes,
                                             "process_count", (int)all->len, "sites", sites,
                                             "frames", gathering.content.frames, "flames",
                                             flames_finish(gathering.flames)));
    if (!read)
        g_clear_pointer(&report, json_decref);
    return report;
}
