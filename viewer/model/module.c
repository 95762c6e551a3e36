// What the frames of one executable or library have in common.
#include "model/private.h"

// One file may be run by several names, as busybox is. Then it keeps its own.
static const char *name_of(const struct source *source, const char *path)
{
    const char *name = NULL;
    for (guint i = 0; i < source->in_order->len; i++) {
        const struct process *process = source->in_order->pdata[i];
        if (!g_str_equal(process->program, path))
            continue;
        if (name && !g_str_equal(name, process->name))
            return path_tail(path);
        name = process->name;
    }
    return name ? g_string_chunk_insert_const(source->model->texts, name) : path_tail(path);
}

static bool own_code_has_lines(struct source *source, const struct frame *frame)
{
    sqlite3_stmt *row = sql_query(
        source->recording,
        "SELECT DISTINCT file FROM frame JOIN symbol ON symbol.frame = frame.id "
        "WHERE module IN (SELECT id FROM module WHERE path = ? AND ifnull(build_id, '') = ?) "
        "AND (file NOT NULL OR function = 'main')",
        sql_text(frame->module), sql_text(frame->build_id ?: ""));
    bool some_lines = false;
    bool bare_main = false;
    bool in_rust = false; // rustc generates a main that has no source file.
    while (sql_next(source->recording, row)) {
        const char *file = sql_column_text(row, 0);
        bare_main |= !file;
        if (file && !is_foreign_source(file)) {
            some_lines = true;
            in_rust |= g_str_has_suffix(file, ".rs");
        }
    }
    return some_lines && (in_rust || !bare_main);
}

const struct module *module_of(struct source *source, const struct frame *frame)
{
    static const struct module none;
    if (!frame->module)
        return &none;
    uint64_t id = id_mix(id_mix(0, (uintptr_t)frame->module), (uintptr_t)frame->build_id);
    struct module *module = g_hash_table_lookup(source->model->modules, &id);
    if (!module) {
        module = g_new(struct module, 1);
        *module = (struct module){id, name_of(source, frame->module)};
        module->own_code_has_lines = frame->address != UNKNOWN &&
                                     !module_is_installed(frame->module) &&
                                     own_code_has_lines(source, frame);
        g_hash_table_add(source->model->modules, module);
    }
    return module;
}
