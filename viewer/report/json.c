// Streams the JSON report: a line for each process, site and finding, and only a batch of them in
// memory at a time.
#include "report/json_values.h"
#include "report/report.h"

enum { FLAGS = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15), BATCH_BYTES = 256 << 10 };
enum { MAX_HANDLES = 100 };

// A frame written out takes fifty times the room of its number. For a process with so many sites,
// that would be gigabytes.
enum { MANY_SITES = 100000, SPELT_OUT_OF_MANY = 1000 };

struct known_frame {
    char *text;
    char number[12]; // In the report's `frames`; empty if it is not there.
};

struct writer {
    const struct report_request *request;
    GHashTable *frames;  // Of struct known_frame, since stacks repeat them endlessly.
    GPtrArray *numbered; // The texts of those that have a number.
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

static void known_frame_free(void *item)
{
    free(((struct known_frame *)item)->text);
    g_free(item);
}

static struct known_frame *know_frame(struct writer *writer, const struct frame *frame)
{
    struct known_frame *known = g_hash_table_lookup(writer->frames, frame);
    if (!known) {
        json_auto_t *object = json_of_frame(frame);
        known = g_memdup2(&(struct known_frame){json_dumps(object, FLAGS)}, sizeof *known);
        g_hash_table_insert(writer->frames, (void *)frame, known);
    }
    return known;
}

static const char *number_frame(struct writer *writer, struct known_frame *known)
{
    if (!*known->number) {
        g_snprintf(known->number, sizeof known->number, "%u", writer->numbered->len);
        g_ptr_array_add(writer->numbered, known->text);
    }
    return known->number;
}

static void write_site(struct writer *writer, const struct site *site)
{
    bool spelt_out = writer->sites->len <= MANY_SITES || writer->request->whole_stacks ||
                     writer->next_site <= SPELT_OUT_OF_MANY || site->part;
    g_autofree struct stack *stack = site_stack(site);
    begin_object(writer, json_of_site(site, stack, MAX_HANDLES));
    put(writer, spelt_out ? ", \"stack\": [" : ", \"stack\": null, \"frames\": [");
    for (size_t i = 0; i < stack->depth; i++) {
        struct known_frame *known = know_frame(writer, stack->frames[i]);
        put(writer, i ? "," : "");
        put(writer, spelt_out ? known->text : number_frame(writer, known));
    }
    put(writer, "]}");
}

static void fill_batch(struct writer *writer, const struct process *process)
{
    bool batched = process_begin_batch(process);
    while (writer->next_site < writer->sites->len && writer->batch->len < BATCH_BYTES) {
        put(writer, writer->next_site ? ",\n  " : "\n  ");
        write_site(writer, writer->sites->pdata[writer->next_site++]);
    }
    if (batched)
        process_end_batch(process);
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
        fill_batch(writer, process);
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

// Likewise.
static void write_frames(struct writer *writer)
{
    put(writer, "],\n\"frames\": [");
    for (guint i = 0; i < writer->numbered->len; i++) {
        put(writer, i ? ",\n  " : "\n  ");
        put(writer, writer->numbered->pdata[i]);
        flush(writer);
    }
}

bool report_write_json(const struct report_request *request, GError **error)
{
    g_autoptr(GHashTable) frames = g_hash_table_new_full(NULL, NULL, NULL, known_frame_free);
    g_autoptr(GPtrArray) numbered = g_ptr_array_new();
    g_autoptr(GString) batch = g_string_new(NULL);
    struct writer writer = {request, frames, numbered, batch};
    if (!report_each_process(request, write_process, &writer, error))
        return false;
    const struct conclusion *conclusion = model_conclude(request->model, error);
    if (!conclusion)
        return false;
    put(&writer, writer.started ? "" : opening);
    write_findings(&writer, "findings", conclusion->findings);
    write_findings(&writer, "growing", conclusion->growing);
    write_frames(&writer);
    put(&writer, "],\n\"conclusion\": ");
    begin_object(&writer, json_of_conclusion(conclusion));
    put(&writer, "}}\n");
    flush(&writer);
    return true;
}
