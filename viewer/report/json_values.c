#include "report/json_values.h"

#include "model/runtime.h"

#include <math.h>

enum { MAX_PEERS = 100 };

static json_t *known(int64_t number)
{
    return number < 0 ? json_null() : json_integer(number);
}

static json_t *rounded(double number)
{
    return isfinite(number) ? json_real(round(number * 1000) / 1000) : json_null();
}

static json_t *seconds(double number)
{
    return number < 0 ? json_null() : rounded(number);
}

static json_t *truth(int value)
{
    return value < 0 ? json_null() : json_boolean(value);
}

// A path that the user typed need not be UTF-8.
static json_t *path_text(const char *path)
{
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    return json_string(valid);
}

static json_t *id_text(uint64_t id)
{
    return json_sprintf(SITE_ID_FORMAT, id);
}

static json_t *sentences(char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(texts[i]));
    return array;
}

// A JSON array of what `convert` makes of each item of a GArray, which may be NULL.
static json_t *list(const GArray *items, json_t *(*convert)(const void *item))
{
    json_t *array = json_array();
    size_t item_bytes = items ? g_array_get_element_size((GArray *)items) : 0;
    for (guint i = 0; items && i < items->len; i++)
        json_array_append_new(array, convert(items->data + i * item_bytes));
    return array;
}

static json_t *list_pointers(const GPtrArray *items, guint most,
                             json_t *(*convert)(const void *item))
{
    json_t *array = json_array();
    for (guint i = 0; items && i < MIN(items->len, most); i++)
        json_array_append_new(array, convert(items->pdata[i]));
    return array;
}

json_t *json_of_frame(const struct frame *frame)
{
    return json_pack("{ss? ss? so ss? ss? so sb ss}", "function", frame->function, "file",
                     frame->file, "line", known(frame->line ? frame->line : UNKNOWN), "module",
                     frame->module, "build_id", frame->build_id, "offset", known(frame->address),
                     "inlined", frame->inlined, "role", frame_role_name(frame));
}

json_t *json_of_stack(const struct stack *stack)
{
    json_t *frames = json_array();
    for (size_t i = 0; i < stack->depth; i++)
        json_array_append_new(frames, json_of_frame(stack->frames[i]));
    return frames;
}

static json_t *of_limit(const void *item)
{
    const struct limit *limit = item;
    return json_pack("{ss ss so sI so so}", "resource", limit->name, "source", limit->source,
                     "used", known(limit->used), "limit", (json_int_t)limit->maximum,
                     "growth_per_hour", rounded(limit->growth_per_hour), "exhausted_in_s",
                     seconds(limit->exhausted_in_s));
}

static json_t *of_warning(const void *item)
{
    return json_string(((const struct warning *)item)->text);
}

static json_t *of_scan(const void *item)
{
    const struct scan *scan = item;
    return json_pack("{so so ss}", "started_at", seconds((double)scan->started_at / 1e6),
                     "duration_s", seconds((double)scan->duration_us / 1e6), "mode", scan->mode);
}

static json_t *of_root(const void *item)
{
    const struct root *root = item;
    return json_pack("{ss so so}", "root", root->name, "retained", known(root->retained),
                     "retained_bytes", known(root->retained_bytes));
}

static json_t *of_suppressed(const void *item)
{
    const struct suppressed *tally = item;
    return json_pack("{ss so so so}", "pattern", tally->pattern, "sites", known(tally->sites),
                     "live", known(tally->live), "live_bytes", known(tally->live_bytes));
}

static json_t *of_peer(const void *item)
{
    const struct peer *peer = item;
    const struct diagnosis *diagnosis = peer->diagnosis;
    return json_pack("{ss so sb ss? ss?}", "label", peer->label, "live", known(peer->live),
                     "outgoing", peer->outgoing, "condition",
                     diagnosis ? condition_name(diagnosis->condition) : NULL, "diagnosis",
                     diagnosis ? diagnosis->text : NULL);
}

static json_t *of_labels(const struct process *process)
{
    json_t *labels = json_object();
    for (guint i = 0; i < process->labels->len; i++) {
        const struct label *label = &g_array_index(process->labels, struct label, i);
        json_object_set_new(labels, label->key, json_string(label->value));
    }
    return labels;
}

static json_t *of_memory(const struct process *process)
{
    const struct sample *sample = memory_last_sample(process);
    int64_t parts[MEMORY_PART_COUNT];
    if (!sample || !memory_split(sample, parts))
        return json_null();
    g_autofree char *explanation = memory_explain(process);
    json_t *memory = json_pack("{so ss?}", "rss", known(sample->rss), "explanation", explanation);
    for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++)
        json_object_set_new(memory, memory_part_name(part),
                            known(memory_part_measured(sample, part) ? parts[part] : UNKNOWN));
    return memory;
}

static json_t *of_heap(const struct process *process)
{
    if (process->samples->len == 0)
        return json_null();
    const struct sample *last =
        &g_array_index(process->samples, struct sample, process->samples->len - 1);
    return json_pack("{so so so so so so}", "eden_bytes", known(last->eden_bytes), "survivor_bytes",
                     known(last->survivor_bytes), "old_bytes", known(last->old_bytes), "peak_bytes",
                     known(process_peak_heap(process)), "allocations", known(last->allocations),
                     "allocated_bytes", known(last->allocated_bytes));
}

json_t *json_of_process(const struct process *process)
{
    json_t *object = json_pack(
        "{si ss ss sb sb so so so ss ss so so so so}", "pid", process->pid, "command",
        process->command, "state", process_state_name(process->state), "final", process->final,
        "incomplete", process->incomplete, "exit_code", known(process->exit_code), "signal",
        known(process->signal), "oom_killed", truth(process->oom_killed), "program",
        process->program, "host", process->host, "labels", of_labels(process), "recording",
        path_text(process->path), "id", known(process->id), "parent_id", known(process->parent_id));
    json_object_update_new(
        object, json_pack("{so so so so ss so so so so so so so so}", "started_at",
                          seconds((double)process->started_at / 1e6), "observed_at",
                          seconds((double)process->observed_at / 1e6), "ticks",
                          known(process->tick), "tick_s", seconds((double)process->tick_us / 1e6),
                          "heap_mode", process->heap_mode, "heap", of_heap(process), "memory",
                          of_memory(process), "limits", list(process->limits, of_limit), "warnings",
                          list(process->warnings, of_warning), "peers",
                          list_pointers(process->peers, MAX_PEERS, of_peer), "scans",
                          list(process->scans, of_scan), "roots", list(process->roots, of_root),
                          "suppressed", list(process->suppressed, of_suppressed)));
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        if ((*runtime)->json)
            json_object_set_new(object, (*runtime)->json_name,
                                *runtime == process->runtime && process->samples->len > 0
                                    ? (*runtime)->json(process)
                                    : json_null());
    return object;
}

static json_t *of_handle(const void *item)
{
    const struct handle *handle = item;
    json_t *object = json_pack("{ss? so ss? so ss? so so so sb}", "label", handle->label, "age_s",
                               seconds(handle->age_s), "state", handle->state, "unread_bytes",
                               known(handle->unread_bytes), "role", handle->role, "idle_s",
                               seconds(handle->idle_s), "descriptor", known(handle->descriptor),
                               "bytes", known(handle->bytes), "inherited", handle->inherited);
    if (handle->use_stack != UNKNOWN) {
        g_autofree struct stack *stack = process_stack(handle->site->process, handle->use_stack);
        json_object_set_new(object, "last_use", json_of_stack(stack));
    }
    return object;
}

static json_t *of_label_count(const void *item)
{
    const struct label_count *count = item;
    return json_pack("{ss so}", "label", count->label, "live", known(count->live));
}

static void add_reachability(json_t *object, const struct site *site)
{
    const struct reachability *scan = site->scan;
    g_autofree char *path = site_path_from_root(site);
    json_object_update_new(
        object,
        json_pack("{so so so so ss? ss?}", "lost_bytes", known(scan->lost_bytes), "lost_indirectly",
                  known(scan->indirect), "retained", known(scan->retained), "retained_bytes",
                  known(scan->retained_bytes), "root", scan->root, "path", path));
}

json_t *json_of_site(const struct site *site, const struct stack *stack, guint most_handles)
{
    bool handles_unknown = site->process->rewound && kind_traits[site->kind].labelled;
    g_autofree char *location = stack_site_location(site, stack);
    json_t *object = json_pack(
        "{ss so so ss so ss so so ss ss? sb sb so so so so so so so so so}", "kind",
        kind_traits[site->kind].name, "live", known(site->live), "live_bytes",
        known(site->live_bytes), "verdict", verdict_name(site->verdict), "lost",
        known(site->scan ? site->scan->lost : UNKNOWN), "pattern", site->pattern, "id",
        id_text(stack_site_id(site, stack)), "number", known(site->number), "location", location,
        "acquirer", site->acquirer, "estimated", site->estimated, "truncated", stack->truncated,
        "old", known(site->old), "old_bytes", known(site->old_bytes), "inherited",
        known(site->inherited), "peak", known(site->peak), "peak_bytes", known(site->peak_bytes),
        "acquired", known(site->acquired), "acquired_bytes", known(site->acquired_bytes),
        "short_lived", known(site->short_lived), "handles",
        handles_unknown ? json_null() : list_pointers(site->handles, most_handles, of_handle));
    if (site->owner)
        json_object_set_new(object, "owner", known(site->owner->number));
    if (site->owned_bytes)
        json_object_set_new(object, "owned_bytes", known(site->owned_bytes));
    if (site->labels)
        json_object_set_new(object, "labels", list(site->labels, of_label_count));
    if (site->held_by)
        json_object_set_new(object, "holder", json_string(site->held_by));
    if (site->scan)
        add_reachability(object, site);
    if (site->part || site->diagnosis || site->reason == REASON_RUNTIME_OWN ||
        site->reason == REASON_LOST_ONCE) {
        g_auto(GStrv) evidence = site_evidence(site);
        json_object_update_new(
            object, json_pack("{so so so}", "growth_per_hour", rounded(site->growth_per_hour),
                              "growth_bytes_per_hour", rounded(site->growth_bytes_per_hour),
                              "evidence", sentences(evidence, g_strv_length(evidence))));
    }
    return object;
}

static json_t *with_figures(json_t *object, const struct finding_figures *figures)
{
    json_object_update_new(
        object, json_pack("{so so so so so so so}", "live", known(figures->live), "live_bytes",
                          known(figures->live_bytes), "owned_bytes", known(figures->owned_bytes),
                          "lost", known(figures->lost), "lost_bytes", known(figures->lost_bytes),
                          "growth_per_hour", rounded(figures->growth_per_hour),
                          "growth_bytes_per_hour", rounded(figures->growth_bytes_per_hour)));
    return object;
}

static json_t *of_site_number(const void *item)
{
    return known(((const struct site *)item)->number);
}

static json_t *of_part(const void *item)
{
    const struct finding_part *part = item;
    const struct process *process = part->process;
    return with_figures(json_pack("{si ss so so so ss ss? so}", "pid", process->pid, "host",
                                  process->host, "labels", of_labels(process), "recording",
                                  path_text(process->path), "id", known(process->id), "verdict",
                                  verdict_name(part->verdict), "peer", part->peer, "sites",
                                  list_pointers(part->sites, G_MAXUINT, of_site_number)),
                        &part->figures);
}

static json_t *of_piece(const void *item)
{
    const struct piece *piece = item;
    return json_pack("{ss ss ss? so so}", "kind", kind_traits[piece->kind].name, "location",
                     piece->location, "type", piece->type, "live", known(piece->held.live),
                     "live_bytes", known(piece->held.bytes));
}

json_t *json_of_finding(const struct finding *finding)
{
    const struct finding_part *lead = finding->lead;
    g_autofree char *amount = finding_amount(finding);
    return with_figures(
        json_pack("{so ss ss ss ss ss? ss ss? ss? sb sb so ss? so sb so so ss? so so ss?}", "id",
                  id_text(finding->id), "kind", kind_traits[finding->kind].name, "verdict",
                  verdict_name(finding->verdict), "summary", amount, "location", finding->location,
                  "release_with", finding->releaser, "pattern", lead->pattern, "condition",
                  lead->condition ? condition_name(lead->condition) : NULL, "peer", lead->peer,
                  "estimated", lead->estimated, "freed_at_exit", lead->freed_at_exit, "evidence",
                  sentences(lead->evidence, g_strv_length(lead->evidence)), "departure",
                  finding->departure, "labels", list(lead->labels, of_label_count),
                  "stack_is_last_use", lead->last_use, "stack", json_of_stack(lead->stack),
                  "processes", list_pointers(finding->parts, G_MAXUINT, of_part), "basis",
                  reason_basis(lead->reason), "parts", list(lead->pieces, of_piece), "look_again_s",
                  seconds(finding->verdict == VERDICT_GROWING ? lead->wait_s : UNKNOWN), "holder",
                  lead->holder),
        &finding->figures);
}

json_t *json_of_conclusion(const struct conclusion *conclusion)
{
    return json_pack("{so so so so so so}", "leaks", known(conclusion->leaks), "suspects",
                     known(conclusion->suspects), "suppressed_sites",
                     known(conclusion->suppressed_sites), "doubts",
                     sentences((char **)conclusion->doubts->pdata, conclusion->doubts->len),
                     "growing", known(conclusion->growing->len), "notes",
                     sentences((char **)conclusion->notes->pdata, conclusion->notes->len));
}
