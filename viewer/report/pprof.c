// A gzipped pprof heap profile. Protocol buffers that follow each other read as one, so each
// string, function, location and sample is written as a profile of its own when it is first needed.
// It names no command line and no handle's label.
#include "report/report.h"

#include <profile.pb-c.h>
#include <zlib.h>

#define MESSAGE(name) PERFTOOLS__PROFILES__##name##__INIT
typedef Perftools__Profiles__Profile Profile;

enum { GZIP_WINDOW_BITS = 15 + 16, DEFAULT_MEMORY_LEVEL = 8 };

struct writer {
    const struct report_request *request;
    z_stream gzip;
    GHashTable *strings;   // To their index plus one.
    GHashTable *mappings;  // These three give ids: by module,
    GHashTable *functions; // by name and file,
    GHashTable *locations; // and by frame.
    int64_t observed_at;
};

static void compress_out(struct writer *writer, uint8_t *bytes, size_t length, int flush)
{
    uint8_t block[1 << 14];
    writer->gzip.next_in = bytes;
    writer->gzip.avail_in = length;
    do {
        writer->gzip.next_out = block;
        writer->gzip.avail_out = sizeof block;
        deflate(&writer->gzip, flush);
        fwrite(block, 1, sizeof block - writer->gzip.avail_out, writer->request->out);
    } while (writer->gzip.avail_out == 0);
}

static void emit(struct writer *writer, const Profile *piece)
{
    g_autofree uint8_t *bytes = g_malloc(perftools__profiles__profile__get_packed_size(piece));
    compress_out(writer, bytes, perftools__profiles__profile__pack(piece, bytes), Z_NO_FLUSH);
}

#define EMIT_ONE(writer, field, item)     \
    do {                                  \
        Profile piece = MESSAGE(PROFILE); \
        __typeof__(item) only = (item);   \
        piece.n_##field = 1;              \
        piece.field = &only;              \
        emit(writer, &piece);             \
    } while (0)

// Sets `id` to the key's, numbering from one, and returns whether the key is new. If it is, the
// table keeps it.
static bool assign_id(GHashTable *ids, void *key, uint64_t *id)
{
    *id = GPOINTER_TO_SIZE(g_hash_table_lookup(ids, key));
    if (*id)
        return false;
    *id = g_hash_table_size(ids) + 1;
    g_hash_table_insert(ids, key, GSIZE_TO_POINTER(*id));
    return true;
}

static int64_t string_index(struct writer *writer, const char *text)
{
    char *copy = g_strdup(text ? text : "");
    uint64_t id = 0;
    if (assign_id(writer->strings, copy, &id))
        EMIT_ONE(writer, string_table, copy);
    else
        g_free(copy);
    return (int64_t)id - 1;
}

static uint64_t mapping_id(struct writer *writer, const struct frame *frame)
{
    Perftools__Profiles__Mapping mapping = MESSAGE(MAPPING);
    if (frame->module && assign_id(writer->mappings, (void *)frame->module, &mapping.id)) {
        mapping.filename = string_index(writer, frame->module);
        mapping.build_id = string_index(writer, frame->build_id);
        mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;
        mapping.has_inline_frames = true;
        EMIT_ONE(writer, mapping, &mapping);
    }
    return mapping.id;
}

static uint64_t function_id(struct writer *writer, const struct frame *frame)
{
    g_autofree char *name = frame_bare_name(frame);
    Perftools__Profiles__Function function = MESSAGE(FUNCTION);
    function.name = string_index(writer, name);
    function.filename = string_index(writer, frame->file);
    if (assign_id(writer->functions, GSIZE_TO_POINTER(function.filename << 32 | function.name),
                  &function.id))
        EMIT_ONE(writer, function, &function);
    return function.id;
}

static uint64_t location_id(struct writer *writer, const struct frame *frame)
{
    Perftools__Profiles__Location location = MESSAGE(LOCATION);
    if (assign_id(writer->locations, (void *)frame, &location.id)) {
        Perftools__Profiles__Line line = MESSAGE(LINE);
        line.function_id = function_id(writer, frame);
        line.line = frame->line;
        location.mapping_id = mapping_id(writer, frame);
        location.n_line = 1;
        location.line = (Perftools__Profiles__Line *[]){&line};
        EMIT_ONE(writer, location, &location);
    }
    return location.id;
}

// In the order of write_site's values. The first four are those of Go's heap profiles.
static const struct {
    const char *type;
    const char *unit;
} sample_types[] = {
    {"alloc_objects", "count"}, {"alloc_space", "bytes"}, {"inuse_objects", "count"},
    {"inuse_space", "bytes"},   {"old_space", "bytes"},   {"peak_space", "bytes"},
    {"churn_objects", "count"},
};

static void write_site(const struct site *site, const struct stack *stack, void *context)
{
    struct writer *writer = context;
    char pid[16];
    g_snprintf(pid, sizeof pid, "%d", site->process->pid);
    g_autofree uint64_t *locations = g_new(uint64_t, stack->depth);
    for (size_t i = 0; i < stack->depth; i++)
        locations[i] = location_id(writer, stack->frames[i]);
    int64_t values[G_N_ELEMENTS(sample_types)] = {
        MAX(site->acquired, 0),
        MAX(site->acquired_bytes, 0),
        site->live,
        site->live_bytes,
        site->old_bytes,
        site->peak_bytes,
        MAX(site->short_lived, 0),
    };
    const char *tags[][2] = {
        {"kind", kind_traits[site->kind].name},
        {"verdict", verdict_name(site->verdict)},
        {"program", site->process->name},
        {"pid", pid},
    };
    Perftools__Profiles__Label labels[G_N_ELEMENTS(tags)];
    Perftools__Profiles__Label *label_list[G_N_ELEMENTS(tags)];
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
        labels[i] = (Perftools__Profiles__Label)MESSAGE(LABEL);
        labels[i].key = string_index(writer, tags[i][0]);
        labels[i].str = string_index(writer, tags[i][1]);
        label_list[i] = &labels[i];
    }
    Perftools__Profiles__Sample sample = MESSAGE(SAMPLE);
    sample.n_location_id = stack->depth;
    sample.location_id = locations;
    sample.n_value = G_N_ELEMENTS(values);
    sample.value = values;
    sample.n_label = G_N_ELEMENTS(tags);
    sample.label = label_list;
    EMIT_ONE(writer, sample, &sample);
}

static void write_process(struct process *process, void *context)
{
    struct writer *writer = context;
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    writer->observed_at = MAX(writer->observed_at, process->observed_at);
    for (guint i = 0; i < process->sites->len; i++) {
        struct site *site = process->sites->pdata[i];
        if (report_profiles_kind(writer->request, site->kind))
            g_ptr_array_add(sites, site);
    }
    sites_visit(sites, write_site, writer);
}

static const char *default_sample_type(const struct report_request *request)
{
    bool sized = false;
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
        sized |= kind_traits[kind].sized && (!request->selection || !request->selection->kinds ||
                                             request->selection->kinds >> kind & 1);
    if (request->ranking >= RANK_ALLOCATIONS)
        return request->ranking == RANK_CHURN ? "churn_objects" : "alloc_objects";
    if (!sized)
        return "inuse_objects";
    return request->ranking == RANK_PEAK ? "peak_space" : "inuse_space";
}

static void write_description(struct writer *writer)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sample_types); i++) {
        Perftools__Profiles__ValueType type = MESSAGE(VALUE_TYPE);
        type.type = string_index(writer, sample_types[i].type);
        type.unit = string_index(writer, sample_types[i].unit);
        EMIT_ONE(writer, sample_type, &type);
    }
    Perftools__Profiles__ValueType period = MESSAGE(VALUE_TYPE);
    period.type = string_index(writer, "space");
    period.unit = string_index(writer, "bytes");
    Profile profile = MESSAGE(PROFILE);
    profile.period_type = &period;
    profile.period = 1;
    profile.time_nanos = MIN(writer->observed_at, INT64_MAX / 1000) * 1000;
    profile.default_sample_type = string_index(writer, default_sample_type(writer->request));
    emit(writer, &profile);
}

bool report_write_pprof(const struct report_request *request, GError **error)
{
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) mappings = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) locations = g_hash_table_new(NULL, NULL);
    struct writer writer = {request, {0}, strings, mappings, functions, locations};
    if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, DEFAULT_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return fail_with(error, "there is not enough memory to compress the profile");
    string_index(&writer, ""); // The format reserves the first.
    bool read = report_each_process(request, write_process, &writer, error);
    if (read) {
        write_description(&writer);
        compress_out(&writer, NULL, 0, Z_FINISH);
    }
    deflateEnd(&writer.gzip);
    return read;
}
