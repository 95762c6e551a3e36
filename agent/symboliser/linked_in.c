#include "symboliser/linked_in.h"

#include "symboliser/protocol.h"

unsigned linked_in_find(struct symbol_file *file)
{
    static const char *const allocators[] = {"je_malloc", "_rjem_malloc", "mi_malloc", "tc_malloc"};
    unsigned found = symbol_file_defines(file, "malloc") ? LINKED_MALLOC : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(allocators) && !found; i++)
        if (symbol_file_defines(file, allocators[i]))
            found = LINKED_OTHER_ALLOCATOR;
    // CPython carries mimalloc, and uses it only when asked to.
    if (found == LINKED_OTHER_ALLOCATOR && symbol_file_defines(file, "_PyObject_MiMalloc"))
        found = 0;
    // Its error messages give SQLite away even in a stripped program.
    if (!symbol_file_imports(file, "sqlite3_") &&
        symbol_file_mentions(file, "cannot release savepoint - SQL statements in progress"))
        found |= LINKED_SQLITE;
    return found;
}
