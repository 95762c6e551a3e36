#include "recorder/store/writers.h"

#include <string.h>

enum { SHOWN_DEPTH = 64, KEPT_DEPTH = SHOWN_DEPTH + 4, FRAME_GENERATED = 1 };

struct frame {
    struct lookup names;
    struct module *module; // NULL for generated code.
    uint64_t address;
    // A frame that the agent named has these, interned, and its line for an address.
    const char *function;
    const char *file;
    uint32_t index;
    int64_t row;
};

struct stack {
    int64_t row;
    guint hash;
    uint16_t depth;
    bool truncated;
    bool is_heap;      // So operator new's frames are left out, once they are known.
    uint32_t frames[]; // Indexes into the catalog.
};

struct catalog {
    GPtrArray *frames; // From 1.
    GHashTable *frame_set;
    GHashTable *stack_set;
    GPtrArray *provisional; // Stacks that were stored before that was known.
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
    return ((const struct stack *)stack)->hash;
}

static gboolean stacks_equal(const void *left, const void *right)
{
    const struct stack *a = left;
    const struct stack *b = right;
    return a->depth == b->depth && a->truncated == b->truncated && a->is_heap == b->is_heap &&
           memcmp(a->frames, b->frames, a->depth * sizeof *a->frames) == 0;
}

struct catalog *catalog_new(void)
{
    struct catalog *catalog = g_new0(struct catalog, 1);
    catalog->frames = g_ptr_array_new();
    catalog->frame_set = g_hash_table_new(hash_frame, frames_equal);
    catalog->stack_set = g_hash_table_new(hash_stack, stacks_equal);
    catalog->provisional = g_ptr_array_new();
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

static const char *intern_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_intern_string(valid);
}

static struct module *defined_module(struct process *process, uint32_t id)
{
    GPtrArray *modules = process->loaded->by_id;
    if (id <= LEDGER_MAX_MODULES && (id >= modules->len || !modules->pdata[id]))
        reader_read_definitions(process->reader);
    return id < modules->len ? modules->pdata[id] : NULL;
}

static uint32_t intern_frame(struct store *store, struct process *process, uint32_t id)
{
    struct frame_definition definition;
    if (id == LEDGER_FRAME_GENERATED || !reader_frame(process->reader, id, &definition))
        return FRAME_GENERATED;
    struct frame key = {0};
    if (definition.module) {
        key.module = defined_module(process, definition.module);
        key.address = definition.address;
        key.names.address = definition.address - 1; // In the call that returns there.
        if (!key.module)
            return FRAME_GENERATED;
    } else {
        key.module = *definition.module_name ? module_named(definition.module_name) : NULL;
        key.address = definition.line;
        key.function = intern_text(definition.function);
        key.file = intern_text(definition.file);
    }
    struct catalog *catalog = store->catalog;
    struct frame *frame = g_hash_table_lookup(catalog->frame_set, &key);
    if (!frame) {
        key.index = catalog->frames->len;
        g_ptr_array_add(catalog->frames, frame = g_memdup2(&key, sizeof key));
        g_hash_table_add(catalog->frame_set, frame);
    }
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
static int count_hidden(const struct catalog *catalog, const struct stack *stack)
{
    int hidden = 0;
    for (; stack->is_heap && hidden + 1 < stack->depth; hidden++) {
        const struct frame *frame = catalog->frames->pdata[stack->frames[hidden]];
        const struct lookup *names = &frame->names;
        if (is_native(frame) && !lookup_is_done(names))
            return -1;
        const char *function = names->count ? names->symbols[names->count - 1].function : NULL;
        if (!function || !g_str_has_prefix(function, "operator new"))
            break;
    }
    return hidden;
}

struct stack *catalog_stack(struct store *store, struct process *process,
                            const struct site_definition *site)
{
    union {
        struct stack stack;
        char room[sizeof(struct stack) + KEPT_DEPTH * sizeof(uint32_t)];
    } key = {.stack.truncated = (site->flags & SITE_TRUNCATED) != 0,
             .stack.is_heap = site->kind == KIND_HEAP};
    struct stack *wanted = &key.stack;
    unsigned next = 0;
    for (; next < site->depth && wanted->depth < KEPT_DEPTH; next++) {
        uint32_t index = frame_index(store, process, site->frames[next]);
        wanted->frames[wanted->depth++] = index;
        wanted->hash = (wanted->hash + index) * 0x9e3779b1;
    }
    wanted->truncated |= next < site->depth;

    struct stack *stack = g_hash_table_lookup(store->catalog->stack_set, wanted);
    if (!stack) {
        stack = g_memdup2(wanted, sizeof *wanted + wanted->depth * sizeof *wanted->frames);
        g_hash_table_add(store->catalog->stack_set, stack);
    }
    return stack;
}

// Inserts it, or replaces its row.
static void write_stack(struct store *store, const struct stack *stack, unsigned hidden)
{
    unsigned end = MIN(stack->depth, hidden + SHOWN_DEPTH);
    // Written backwards, and by hand: printf here would be most of the cost of a large program.
    char json[SHOWN_DEPTH * sizeof "-9223372036854775808" + sizeof "[]"];
    char *start = json + sizeof json;
    *--start = '\0';
    *--start = ']';
    for (unsigned i = end; i-- > hidden;) {
        uint64_t row = frame_row(store, store->catalog->frames->pdata[stack->frames[i]]);
        do
            *--start = (char)('0' + row % 10);
        while (row /= 10);
        if (i > hidden)
            *--start = ',';
    }
    *--start = '[';
    sql_run(store->recording,
            "REPLACE INTO stack (id, frames, truncated, run, by_new) VALUES (?, ?, ?, ?, ?)",
            sql_id(stack->row), sql_text(start), sql_int(stack->truncated || end < stack->depth),
            sql_int(store->run_row), sql_int(hidden > 0));
}

int64_t catalog_stack_row(struct store *store, struct stack *stack)
{
    if (stack->row)
        return stack->row;
    int hidden = count_hidden(store->catalog, stack);
    if (hidden < 0)
        g_ptr_array_add(store->catalog->provisional, stack);
    write_stack(store, stack, MAX(hidden, 0));
    store_take_id(store, &stack->row);
    return stack->row;
}

bool catalog_expects_names(const struct store *store)
{
    return names_answered(store->run->names)->len > 0 || store->catalog->provisional->len > 0;
}

void catalog_write_names(struct store *store)
{
    const GPtrArray *answered = names_answered(store->run->names);
    for (guint i = 0; i < answered->len; i++)
        write_names(store, answered->pdata[i]); // A frame starts with its lookup.
    const GPtrArray *provisional = store->catalog->provisional;
    for (guint i = 0; i < provisional->len; i++) {
        const struct stack *stack = provisional->pdata[i];
        int hidden = count_hidden(store->catalog, stack);
        if (hidden > 0 && stack->row)
            write_stack(store, stack, hidden);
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
