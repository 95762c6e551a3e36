#include "symboliser/linked_in.h"

#include "symboliser/protocol.h"

struct signs {
    bool has_malloc;
    bool has_other_allocator;
    bool is_python; // CPython carries mimalloc, and uses it only when asked to.
    bool imports_sqlite;
};

static void note_name(const char *name, bool is_defined, void *context)
{
    static const char *const allocators[] = {"je_malloc", "_rjem_malloc", "mi_malloc", "tc_malloc",
                                             NULL};
    struct signs *signs = context;
    if (!is_defined) {
        signs->imports_sqlite |= g_str_has_prefix(name, "sqlite3_");
        return;
    }
    signs->has_malloc |= g_str_equal(name, "malloc");
    signs->has_other_allocator |= g_strv_contains(allocators, name);
    signs->is_python |= g_str_equal(name, "_PyObject_MiMalloc");
}

unsigned linked_in_find(struct symbol_file *file)
{
    struct signs signs = {0};
    symbol_file_visit_names(file, note_name, &signs);
    unsigned found = signs.has_malloc ? LINKED_MALLOC : 0;
    if (!found && signs.has_other_allocator && !signs.is_python)
        found = LINKED_OTHER_ALLOCATOR;
    // Its error messages give SQLite away even in a stripped program.
    if (!signs.imports_sqlite &&
        symbol_file_mentions(file, "cannot release savepoint - SQL statements in progress"))
        found |= LINKED_SQLITE;
    return found;
}
