#include "recorder/store/writers.h"
#include "recorder/symbols/naming.h"

#include <string.h>

enum { SHOWN_DEPTH = 64, FRAME_GENERATED = 1 };

struct frame {
    struct module *module; // NULL for generated code.
    uint64_t address;
    // A frame that the agent named has these, interned, and its line for an address.
    const char *function;
    const char *file;
    uint32_t index;
    bool is_operator_new;
    int64_t row;
};

struct stack {
    int64_t row;
    guint hash;
    uint16_t depth;
    uint16_t truncated;
    uint32_t frames[]; // Indexes into the catalog.
};

struct catalog {
    GPtrArray *frames; // From 1.
    GHashTable *frame_set;
    GHashTable *stack_set;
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
    return a->depth == b->depth && a->truncated == b->truncated &&
           memcmp(a->frames, b->frames, a->depth * sizeof *a->frames) == 0;
}

struct catalog *catalog_new(void)
{
    struct catalog *catalog = g_new0(struct catalog, 1);
    catalog->frames = g_ptr_array_new();
    catalog->frame_set = g_hash_table_new(hash_frame, frames_equal);
    catalog->stack_set = g_hash_table_new(hash_stack, stacks_equal);
    g_ptr_array_add(catalog->frames, NULL);
    g_ptr_array_add(catalog->frames, g_new0(struct frame, 1)); // FRAME_GENERATED
    return catalog;
}

static int64_t module_row(struct store *store, struct module *module)
{
    if (module && !module->row) {
        sql_run(store->recording, "INSERT INTO module (path, build_id) VALUES (?, ?)",
                sql_text(module->path), sql_text(module->build_id));
        store_take_id(store, &module->row);
    }
    return module ? module->row : 0;
}

static void name_native_frame(struct store *store, struct frame *frame)
{
    struct symbol_file *file = module_symbols(frame->module);
    g_autoptr(GArray) symbols = file ? symbol_file_lookup(file, frame->address - 1) : NULL;
    module_fetch_debug_file(frame->module);
    if (!symbols || symbols->len == 0)
        return;
    naming_store(store->recording, frame->row, symbols);
    const char *function = g_array_index(symbols, struct symbol, symbols->len - 1).function;
    frame->is_operator_new = function && g_str_has_prefix(function, "operator new");
}

static int64_t frame_row(struct store *store, struct frame *frame)
{
    if (frame->row)
        return frame->row;
    bool is_native = frame->module && !frame->function;
    int64_t module = module_row(store, frame->module);
    sql_run(store->recording, "INSERT INTO frame (module, address) VALUES (?, ?)", sql_id(module),
            sql_known(is_native ? (int64_t)frame->address : -1));
    store_take_id(store, &frame->row);
    if (is_native)
        name_native_frame(store, frame);
    else if (frame->function)
        sql_run(store->recording,
                "INSERT INTO symbol VALUES (?, 0, nullif(?, ''), nullif(?, ''), ?)",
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
    GPtrArray *modules = process->modules;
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
        if (!key.module)
            return FRAME_GENERATED;
    } else {
        key.module =
            *definition.module_name ? module_named(store->modules, definition.module_name) : NULL;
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
    return frame->index;
}

static uint32_t frame_index(struct store *store, struct process *process, uint32_t id)
{
    if (id > LEDGER_MAX_FRAMES)
        return FRAME_GENERATED;
    if (id >= process->frames->len)
        g_array_set_size(process->frames, id + 256);
    uint32_t *index = &g_array_index(process->frames, uint32_t, id);
    if (!*index)
        *index = intern_frame(store, process, id);
    return *index;
}

static bool is_operator_new(struct store *store, uint32_t index)
{
    struct frame *frame = store->catalog->frames->pdata[index];
    frame_row(store, frame);
    return frame->is_operator_new;
}

struct stack *catalog_stack(struct store *store, struct process *process,
                            const struct site_definition *site)
{
    union {
        struct stack stack;
        char room[sizeof(struct stack) + SHOWN_DEPTH * sizeof(uint32_t)];
    } key = {.stack.truncated = (site->flags & SITE_TRUNCATED) != 0};
    struct stack *wanted = &key.stack;
    unsigned next = 0;
    while (site->kind == KIND_HEAP && next + 1 < site->depth &&
           is_operator_new(store, frame_index(store, process, site->frames[next])))
        next++;
    for (; next < site->depth && wanted->depth < SHOWN_DEPTH; next++) {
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

int64_t catalog_stack_row(struct store *store, struct stack *stack)
{
    if (stack->row)
        return stack->row;
    // Written backwards, and by hand: printf here would be most of the cost of a large program.
    char json[SHOWN_DEPTH * sizeof "-9223372036854775808" + sizeof "[]"];
    char *start = json + sizeof json;
    *--start = '\0';
    *--start = ']';
    for (unsigned i = stack->depth; i-- > 0;) {
        uint64_t row = frame_row(store, store->catalog->frames->pdata[stack->frames[i]]);
        do
            *--start = (char)('0' + row % 10);
        while (row /= 10);
        if (i > 0)
            *--start = ',';
    }
    *--start = '[';
    sql_run(store->recording, "INSERT INTO stack (frames, truncated) VALUES (?, ?)",
            sql_text(start), sql_int(stack->truncated));
    store_take_id(store, &stack->row);
    return stack->row;
}
