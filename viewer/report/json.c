// Streams the JSON report: a line for each process, site and finding, and only one of them in
// memory at a time.
#include "report/json_values.h"
#include "report/report.h"

enum { FLAGS = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15) };

struct writer {
    const struct report_request *request;
    GHashTable *frames; // Each frame's text, since stacks repeat them endlessly.
    bool started;
};

// Takes `object`, and writes it without its closing brace.
static void begin_object(FILE *out, json_t *object)
{
    g_autofree char *members = json_dumps(object, FLAGS | JSON_EMBED);
    fputc('{', out);
    fputs(members, out);
    json_decref(object);
}

static void write_site(struct writer *writer, const struct site *site)
{
    FILE *out = writer->request->out;
    g_autofree struct stack *stack = site_stack(site);
    begin_object(out, json_of_site(site, stack));
    fputs(", \"stack\": [", out);
    for (size_t i = 0; i < stack->depth; i++) {
        char *text = g_hash_table_lookup(writer->frames, stack->frames[i]);
        if (!text) {
            json_auto_t *frame = json_of_frame(stack->frames[i]);
            text = json_dumps(frame, FLAGS);
            g_hash_table_insert(writer->frames, (void *)stack->frames[i], text);
        }
        fputs(i ? ", " : "", out);
        fputs(text, out);
    }
    fputs("]}", out);
}

static const char opening[] = "{\"version\": 1, \"processes\": [\n";

static void write_process(struct process *process, void *context)
{
    struct writer *writer = context;
    FILE *out = writer->request->out;
    fputs(writer->started ? ",\n" : opening, out);
    writer->started = true;
    begin_object(out, json_of_process(process));
    fputs(", \"sites\": [", out);
    g_autoptr(GPtrArray) sites = report_ranked_sites(writer->request, process);
    for (guint i = 0; i < sites->len; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        write_site(writer, sites->pdata[i]);
    }
    fputs("]}", out);
}

bool report_write_json(const struct report_request *request, GError **error)
{
    g_autoptr(GHashTable) frames = g_hash_table_new_full(NULL, NULL, NULL, free);
    struct writer writer = {request, frames};
    if (!report_each_process(request, write_process, &writer, error))
        return false;
    const struct conclusion *conclusion = model_conclude(request->model, error);
    if (!conclusion)
        return false;
    FILE *out = request->out;
    fprintf(out, "%s],\n\"findings\": [", writer.started ? "" : opening);
    for (guint i = 0; i < conclusion->findings->len; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        begin_object(out, json_of_finding(conclusion->findings->pdata[i]));
        fputc('}', out);
    }
    fputs("],\n\"conclusion\": ", out);
    begin_object(out, json_of_conclusion(conclusion));
    fputs("}}\n", out);
    return true;
}
