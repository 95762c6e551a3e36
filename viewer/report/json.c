// Streams the JSON report: a line for each process, site and finding, and only a batch of them in
// memory at a time.
#include "report/json_values.h"
#include "report/report.h"

enum { FLAGS = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15), BATCH_BYTES = 256 << 10 };
enum { MAX_HANDLES = 100 };

struct writer {
    const struct report_request *request;
    GHashTable *frames; // Each frame's text, since stacks repeat them endlessly.
    GString *batch;
    GPtrArray *sites; // The current process's,
    guint next_site;  // and the first that is not written yet.
    bool started;
};

static void put(struct writer *writer, const char *text)
{
    g_string_append(writer->batch, text);
}

static void flush(struct writer *writer)
{
    fwrite(writer->batch->str, 1, writer->batch->len, writer->request->out);
    g_string_truncate(writer->batch, 0);
}

// Takes `object`, and writes it without its closing brace.
static void begin_object(struct writer *writer, json_t *object)
{
    g_autofree char *members = json_dumps(object, FLAGS | JSON_EMBED);
    put(writer, "{");
    put(writer, members);
    json_decref(object);
}

static void write_site(struct writer *writer, const struct site *site)
{
    g_autofree struct stack *stack = site_stack(site);
    begin_object(writer, json_of_site(site, stack, MAX_HANDLES));
    put(writer, ", \"stack\": [");
    for (size_t i = 0; i < stack->depth; i++) {
        char *text = g_hash_table_lookup(writer->frames, stack->frames[i]);
        if (!text) {
            json_auto_t *frame = json_of_frame(stack->frames[i]);
            text = json_dumps(frame, FLAGS);
            g_hash_table_insert(writer->frames, (void *)stack->frames[i], text);
        }
        put(writer, i ? ", " : "");
        put(writer, text);
    }
    put(writer, "]}");
}

static void fill_batch(void *context)
{
    struct writer *writer = context;
    while (writer->next_site < writer->sites->len && writer->batch->len < BATCH_BYTES) {
        put(writer, writer->next_site ? ",\n  " : "\n  ");
        write_site(writer, writer->sites->pdata[writer->next_site++]);
    }
}

static const char opening[] = "{\"version\": 1, \"processes\": [\n";

static void write_process(struct process *process, void *context)
{
    struct writer *writer = context;
    put(writer, writer->started ? ",\n" : opening);
    writer->started = true;
    begin_object(writer, json_of_process(process));
    put(writer, ", \"sites\": [");
    writer->sites = report_ranked_sites(writer->request, process);
    for (writer->next_site = 0; writer->next_site < writer->sites->len; flush(writer))
        stacks_read_together(process, fill_batch, writer);
    g_ptr_array_unref(writer->sites);
    put(writer, "]}");
    flush(writer);
}

// Closes the list before it, and leaves its own open.
static void write_findings(struct writer *writer, const char *name, const GPtrArray *findings)
{
    g_string_append_printf(writer->batch, "],\n\"%s\": [", name);
    for (guint i = 0; i < findings->len; i++) {
        put(writer, i ? ",\n  " : "\n  ");
        begin_object(writer, json_of_finding(findings->pdata[i]));
        put(writer, "}");
        flush(writer);
    }
}

bool report_write_json(const struct report_request *request, GError **error)
{
    g_autoptr(GHashTable) frames = g_hash_table_new_full(NULL, NULL, NULL, free);
    g_autoptr(GString) batch = g_string_new(NULL);
    struct writer writer = {request, frames, batch};
    if (!report_each_process(request, write_process, &writer, error))
        return false;
    const struct conclusion *conclusion = model_conclude(request->model, error);
    if (!conclusion)
        return false;
    put(&writer, writer.started ? "" : opening);
    write_findings(&writer, "findings", conclusion->findings);
    write_findings(&writer, "growing", conclusion->growing);
    put(&writer, "],\n\"conclusion\": ");
    begin_object(&writer, json_of_conclusion(conclusion));
    put(&writer, "}}\n");
    flush(&writer);
    return true;
}
