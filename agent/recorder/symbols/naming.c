#include "recorder/symbols/naming.h"

#include "schema/sql.h"

void naming_store(struct recording *recording, int64_t frame, const GArray *symbols)
{
    for (guint depth = 0; depth < symbols->len; depth++) {
        const struct symbol *symbol = &g_array_index(symbols, struct symbol, depth);
        sql_run(recording, "INSERT INTO symbol VALUES (?, ?, ?, ?, ?)", sql_int(frame),
                sql_int(depth), sql_text(symbol->function), sql_text(symbol->file),
                sql_id(symbol->line));
    }
}

unsigned naming_improve_module(struct recording *recording, int64_t module,
                               struct symbol_file *file)
{
    unsigned improved = 0;
    sqlite3_stmt *row = sql_query(
        recording, "SELECT id, address FROM frame WHERE module = ? AND address IS NOT NULL",
        sql_int(module));
    while (sql_next(recording, row)) {
        int64_t frame = sqlite3_column_int64(row, 0);
        g_autoptr(GArray) symbols = symbol_file_lookup(file, sqlite3_column_int64(row, 1) - 1ULL);
        int64_t facts = 0;
        for (guint i = 0; i < symbols->len; i++) {
            const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
            facts += (symbol->function != NULL) + (symbol->file != NULL);
        }
        if (facts <= sql_number(recording,
                                "SELECT count(function) + count(file) FROM symbol WHERE frame = ?",
                                sql_int(frame)))
            continue;
        sql_run(recording, "DELETE FROM symbol WHERE frame = ?", sql_int(frame));
        naming_store(recording, frame, symbols);
        improved++;
    }
    return improved;
}
