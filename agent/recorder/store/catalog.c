// A stack's frames are not kept here: the ledger has them, and is read again if its row is lost.
#include "recorder/store/writers.h"

#include <assert.h>
#include <string.h>

enum {
    SHOWN_DEPTH = 64,
    MAX_HIDDEN = 4,
    KEPT_DEPTH = SHOWN_DEPTH + MAX_HIDDEN,
    FRAME_GENERATED = 1,
    LEAST_SWEPT = 8192, // New stacks and frames between two sweeps.
};

struct frame {
    struct lookup names;
    struct module *module; // NULL for generated code.
    uint64_t address;
    // A frame that the agent named has these, interned, its line for an address, and a hold on
    // its module.
    char *function;
    char *file;
    uint32_t index;
    bool is_recent;  // A process has used it since the last sweep.
    uint64_t serial; // Unlike the index, it is never used again.
    int64_t row;
};

struct stack {
    uint64_t digest[2]; // Of its frames' serials and its flags.
    int64_t row;
    bool is_recent;
};

// As much of a stack as it takes to leave out the frames of operator new, once they are known.
// Frames are indexes into the catalog.
struct trace {
    struct stack *stack;
    uint16_t depth;
    bool truncated;
    bool is_heap;
    uint32_t first[MAX_HIDDEN];
    uint32_t unshown[MAX_HIDDEN]; // Those beyond SHOWN_DEPTH, which then come into view.
};

struct catalog {
    GPtrArray *frames; // From 1.
    GArray *vacant;    // Indexes.
    uint64_t last_serial;
    GHashTable *frame_set;
    GHashTable *stack_set;
    GPtrArray *provisional; // Traces that were stored before operator new's frames were known.
    guint kept;             // Stacks and frames, after the last sweep.
};

static guint hash_frame(const void *pointer)
{
    const struct frame *frame = pointer;
    return (frame->address ^ (uintptr_t)frame->module ^ (uintptr_t)frame->function) *
               0x9e3779b97f4a7c15 >>
           32;
}

static gboolean frames_equal(const void *left, const void *right)
{
    const struct frame *a = left;
    const struct frame *b = right;
    return a->module == b->module && a->address == b->address && a->function == b->function &&
           a->file == b->file;
}

static guint hash_stack(const void *stack)
{
    return ((const struct stack *)stack)->digest[0];
}

static gboolean stacks_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof((struct stack *)left)->digest) == 0;
}

struct catalog *catalog_new(void)
{
    struct catalog *catalog = g_new0(struct catalog, 1);
    catalog->frames = g_ptr_array_new();
    catalog->vacant = g_array_new(false, false, sizeof(uint32_t));
    catalog->frame_set = g_hash_table_new(hash_frame, frames_equal);
    catalog->stack_set = g_hash_table_new_full(hash_stack, stacks_equal, g_free, NULL);
    catalog->provisional = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(catalog->frames, NULL);
    g_ptr_array_add(catalog->frames, g_new0(struct frame, 1)); // FRAME_GENERATED
    return catalog;
}

static int64_t module_row(struct store *store, struct module *module)
{
    if (module && !module->row) {
        sql_run(store->recording, "INSERT INTO module (path, build_id, run) VALUES (?, ?, ?)",
                sql_text(module->path), sql_text(module->build_id), sql_int(store->run_row));
        store_take_id(store, &module->row);
    }
    return module ? module->row : 0;
}

static bool is_native(const struct frame *frame)
{
    return frame->module && !frame->function;
}

static void write_names(struct store *store, const struct frame *frame)
{
    if (frame->row && frame->names.count)
        naming_store(store->recording, frame->row, frame->names.symbols, frame->names.count);
}

static int64_t frame_row(struct store *store, struct frame *frame)
{
    if (frame->row)
        return frame->row;
    int64_t module = module_row(store, frame->module);
    sql_run(store->recording, "INSERT INTO frame (module, address, run) VALUES (?, ?, ?)",
            sql_id(module), sql_known(is_native(frame) ? (int64_t)frame->address : -1),
            sql_int(store->run_row));
    store_take_id(store, &frame->row);
    write_names(store, frame);
    if (frame->function)
        sql_run(store->recording,
                "INSERT INTO symbol (frame, depth, function, file, line)"
                " VALUES (?, 0, nullif(?, ''), nullif(?, ''), ?)",
                sql_int(frame->row), sql_text(frame->function), sql_text(frame->file),
                sql_id((int64_t)frame->address));
    return frame->row;
}

static char *intern_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_ref_string_new_intern(valid);
}

static struct module *defined_module(struct process *process, uint32_t id)
{
    GPtrArray *modules = process->loaded->by_id;
    if (id <= LEDGER_MAX_MODULES && (id >= modules->len || !modules->pdata[id]))
        reader_read_definitions(process->reader);
    return id < modules->len ? modules->pdata[id] : NULL;
}

static struct frame *add_frame(struct catalog *catalog, const struct frame *key)
{
    struct frame *frame = g_memdup2(key, sizeof *key);
    if (catalog->vacant->len > 0) {
        frame->index = g_array_index(catalog->vacant, uint32_t, catalog->vacant->len - 1);
        g_array_set_size(catalog->vacant, catalog->vacant->len - 1);
        assert(!catalog->frames->pdata[frame->index]);
        catalog->frames->pdata[frame->index] = frame;
    } else {
        frame->index = catalog->frames->len;
        g_ptr_array_add(catalog->frames, frame);
    }
    frame->serial = ++catalog->last_serial;
    g_hash_table_add(catalog->frame_set, frame);
    if (frame->function) {
        g_ref_string_acquire(frame->function);
        g_ref_string_acquire(frame->file);
        module_hold(frame->module);
    }
    return frame;
}

static uint32_t intern_frame(struct store *store, struct process *process, uint32_t id)
{
    struct frame_definition definition;
    if (id == LEDGER_FRAME_GENERATED || !reader_frame(process->reader, id, &definition))
        return FRAME_GENERATED;
    struct frame key = {0};
    g_autoptr(GRefString) function = NULL;
    g_autoptr(GRefString) file = NULL;
    if (definition.module) {
        key.module = defined_module(process, definition.module);
        key.address = definition.address;
        key.names.address = definition.address - 1; // In the call that returns there.
        if (!key.module)
            return FRAME_GENERATED;
    } else {
        key.module = *definition.module_name ? module_named(definition.module_name) : NULL;
        key.address = definition.line;
        key.function = function = intern_text(definition.function);
        key.file = file = intern_text(definition.file);
    }
    struct frame *frame =
        g_hash_table_lookup(store->catalog->frame_set, &key) ?: add_frame(store->catalog, &key);
    frame->is_recent = true;
    if (is_native(frame))
        names_want_frame(process, frame->module, &frame->names);
    return frame->index;
}

static uint32_t frame_index(struct store *store, struct process *process, uint32_t id)
{
    if (id > LEDGER_MAX_FRAMES)
        return FRAME_GENERATED;
    if (!process->stored->frames)
        process->stored->frames = g_array_new(false, true, sizeof(uint32_t));
    if (id >= process->stored->frames->len)
        g_array_set_size(process->stored->frames, id + 256);
    uint32_t *index = &g_array_index(process->stored->frames, uint32_t, id);
    if (!*index)
        *index = intern_frame(store, process, id);
    return *index;
}

// How many frames of operator new it starts with, or -1 while their names are awaited.
static int count_hidden(const struct catalog *catalog, const struct trace *trace)
{
    int hidden = 0;
    for (; trace->is_heap && hidden < MIN(trace->depth - 1, MAX_HIDDEN); hidden++) {
        const struct frame *frame = catalog->frames->pdata[trace->first[hidden]];
        const struct lookup *names = &frame->names;
        if (is_native(frame) && !lookup_is_done(names))
            return -1;
        const char *function = names->count ? names->symbols[names->count - 1].function : NULL;
        if (!function || !g_str_has_prefix(function, "operator new"))
            break;
    }
    return hidden;
}

// Each step is reversible, so no state is lost. GLib's checksums are far slower.
static void add_to_digest(uint64_t digest[2], uint64_t word)
{
    digest[0] ^= word;
    for (int half = 0; half < 2; half++) {
        unsigned __int128 product = (unsigned __int128)digest[half] * 0x9e3779b97f4a7c15;
        digest[!half] += (uint64_t)product ^ (uint64_t)(product >> 64);
    }
}

static void read_trace(struct store *store, struct process *process, uint32_t site_id,
                       struct trace *trace, uint32_t frames[KEPT_DEPTH])
{
    struct site_definition site = {0};
    if (site_id < SITE_UNSEEN(1))
        reader_site(process->reader, site_id, &site);
    trace->depth = MIN(site.depth, KEPT_DEPTH);
    trace->truncated = (site.flags & SITE_TRUNCATED) || site.depth > KEPT_DEPTH;
    trace->is_heap = site.kind == KIND_HEAP;
    struct stack key = {{1, 1 + trace->truncated * 2 + trace->is_heap}};
    for (unsigned i = 0; i < trace->depth; i++) {
        frames[i] = frame_index(store, process, site.frames[i]);
        add_to_digest(key.digest,
                      ((struct frame *)store->catalog->frames->pdata[frames[i]])->serial);
    }
    memcpy(trace->first, frames, sizeof trace->first);
    memcpy(trace->unshown, frames + SHOWN_DEPTH, sizeof trace->unshown);
    trace->stack = g_hash_table_lookup(store->catalog->stack_set, &key);
    if (!trace->stack)
        g_hash_table_add(store->catalog->stack_set, trace->stack = g_memdup2(&key, sizeof key));
    trace->stack->is_recent = true;
}

static void write_stack(struct store *store, const struct trace *trace, const uint32_t *frames,
                        unsigned hidden)
{
    unsigned end = MIN(trace->depth, hidden + SHOWN_DEPTH);
    // Written backwards, and by hand: printf here would be most of the cost of a large program.
    char json[SHOWN_DEPTH * sizeof "-9223372036854775808" + sizeof "[]"];
    char *start = json + sizeof json;
    *--start = '\0';
    *--start = ']';
    for (unsigned i = end; i-- > hidden;) {
        uint64_t row = frame_row(store, store->catalog->frames->pdata[frames[i]]);
        do
            *--start = (char)('0' + row % 10);
        while (row /= 10);
        if (i > hidden)
            *--start = ',';
    }
    *--start = '[';
    sql_run(store->recording,
            "INSERT INTO stack (frames, truncated, run, by_new) VALUES (?, ?, ?, ?)",
            sql_text(start), sql_int(trace->truncated || end < trace->depth),
            sql_int(store->run_row), sql_int(hidden > 0));
}

int64_t catalog_stack_row(struct store *store, struct process *process, uint32_t site_id)
{
    GHashTable *own = process->stored->stacks =
        process->stored->stacks ?: g_hash_table_new(NULL, NULL);
    const struct stack *known = g_hash_table_lookup(own, GUINT_TO_POINTER(site_id));
    if (known && known->row)
        return known->row;
    struct trace trace;
    uint32_t frames[KEPT_DEPTH] = {0};
    read_trace(store, process, site_id, &trace, frames);
    g_hash_table_insert(own, GUINT_TO_POINTER(site_id), trace.stack);
    if (trace.stack->row)
        return trace.stack->row;
    int hidden = count_hidden(store->catalog, &trace);
    if (hidden < 0)
        g_ptr_array_add(store->catalog->provisional, g_memdup2(&trace, sizeof trace));
    write_stack(store, &trace, frames, MAX(hidden, 0));
    store_take_id(store, &trace.stack->row);
    return trace.stack->row;
}

bool catalog_expects_names(const struct store *store)
{
    return names_answered(store->run->names)->len > 0 || store->catalog->provisional->len > 0;
}

static void hide_frames(struct store *store, const struct trace *trace, unsigned hidden)
{
    struct sql_value id = sql_int(trace->stack->row);
    g_autoptr(GString) json = g_string_new(NULL);
    sqlite3_stmt *row =
        sql_query(store->recording, "SELECT frames FROM stack WHERE id = ? AND NOT by_new", id);
    while (sql_next(store->recording, row))
        g_string_assign(json, sql_column_text(row, 0) ?: "");
    for (unsigned i = 0; i < hidden; i++) {
        const char *comma = strchr(json->str, ',');
        if (!comma)
            return;
        g_string_erase(json, 1, comma - json->str);
        if (SHOWN_DEPTH + i < trace->depth)
            g_string_append_printf(
                g_string_truncate(json, json->len - 1), ",%ld]",
                frame_row(store, store->catalog->frames->pdata[trace->unshown[i]]));
    }
    sql_run(store->recording, "UPDATE stack SET frames = ?, truncated = ?, by_new = 1 WHERE id = ?",
            sql_text(json->str), sql_int(trace->truncated || SHOWN_DEPTH + hidden < trace->depth),
            id);
}

void catalog_write_names(struct store *store)
{
    const GPtrArray *answered = names_answered(store->run->names);
    for (guint i = 0; i < answered->len; i++)
        write_names(store, answered->pdata[i]); // A frame starts with its lookup.
    const GPtrArray *provisional = store->catalog->provisional;
    for (guint i = 0; i < provisional->len; i++) {
        const struct trace *trace = provisional->pdata[i];
        int hidden = count_hidden(store->catalog, trace);
        if (hidden > 0 && trace->stack->row)
            hide_frames(store, trace, hidden);
    }
}

void catalog_note_committed(struct store *store)
{
    GPtrArray *provisional = store->catalog->provisional;
    for (guint i = provisional->len; i-- > 0;)
        if (count_hidden(store->catalog, provisional->pdata[i]) >= 0)
            g_ptr_array_remove_index_fast(provisional, i);
    g_ptr_array_set_size(names_answered(store->run->names), 0);
}

static void forget_row(struct store *store, int64_t *row, const char *query)
{
    if (*row && (!query || !sql_number(store->recording, query, sql_int(*row))))
        *row = 0;
}

void catalog_forget_rows(struct store *store, bool all)
{
    const struct catalog *catalog = store->catalog;
    for (guint i = 1; i < catalog->frames->len; i++) {
        struct frame *frame = catalog->frames->pdata[i];
        if (!frame)
            continue;
        forget_row(store, &frame->row, all ? NULL : "SELECT 1 FROM frame WHERE id = ?");
        if (frame->module && !frame->row)
            forget_row(store, &frame->module->row,
                       all ? NULL : "SELECT 1 FROM module WHERE id = ?");
    }
    GHashTableIter walk;
    void *stack = NULL;
    for (g_hash_table_iter_init(&walk, catalog->stack_set);
         g_hash_table_iter_next(&walk, &stack, NULL);)
        forget_row(store, &((struct stack *)stack)->row,
                   all ? NULL : "SELECT 1 FROM stack WHERE id = ?");
}

static void mark_stack(void *site_id G_GNUC_UNUSED, void *stack, void *unused G_GNUC_UNUSED)
{
    ((struct stack *)stack)->is_recent = true;
}

static void mark_in_use(const struct catalog *catalog, const struct stored_process *stored)
{
    if (stored->stacks)
        g_hash_table_foreach(stored->stacks, mark_stack, NULL);
    for (guint id = 0; stored->frames && id < stored->frames->len; id++) {
        uint32_t index = g_array_index(stored->frames, uint32_t, id);
        if (index)
            ((struct frame *)catalog->frames->pdata[index])->is_recent = true;
    }
}

static gboolean sweep_stack(void *pointer, void *value G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
    struct stack *stack = pointer;
    bool stays = stack->is_recent;
    stack->is_recent = false;
    return !stays;
}

// A native frame lasts as long as its module, whose names list it.
static gboolean sweep_frame(void *pointer, void *value G_GNUC_UNUSED, void *data)
{
    struct frame *frame = pointer;
    struct catalog *catalog = data;
    if (is_native(frame) ? !module_is_stale(frame->module) : frame->is_recent)
        return frame->is_recent = false;
    if (frame->function) {
        g_ref_string_release(frame->function);
        g_ref_string_release(frame->file);
        module_release(frame->module);
    }
    lookup_clear(&frame->names);
    catalog->frames->pdata[frame->index] = NULL;
    g_array_append_val(catalog->vacant, frame->index);
    g_free(frame);
    return true;
}

static guint count_entries(const struct catalog *catalog)
{
    return g_hash_table_size(catalog->stack_set) + g_hash_table_size(catalog->frame_set);
}

void catalog_sweep(struct store *store)
{
    struct catalog *catalog = store->catalog;
    assert(store->new_ids->len == 0);
    if ((count_entries(catalog) < catalog->kept + MAX(catalog->kept / 4, LEAST_SWEPT) &&
         !modules_want_sweep()) ||
        catalog_expects_names(store))
        return;
    for (guint i = 0; i < store->run->processes->len; i++)
        mark_in_use(catalog, ((struct process *)store->run->processes->pdata[i])->stored);
    g_hash_table_foreach_remove(catalog->stack_set, sweep_stack, NULL);
    g_hash_table_foreach_remove(catalog->frame_set, sweep_frame, catalog);
    modules_sweep(names_forget);
    catalog->kept = count_entries(catalog);
}
