#include "schema/naming.h"

#include "schema/sql.h"

void naming_store(struct recording *recording, int64_t frame, const struct symbol *symbols,
                  size_t count)
{
    sql_run(recording, "DELETE FROM symbol WHERE frame = ?", sql_int(frame));
    for (size_t depth = 0; depth < count; depth++)
        sql_run(recording, "INSERT INTO symbol VALUES (?, ?, ?, ?, ?, ?)", sql_int(frame),
                sql_int(depth), sql_text(symbols[depth].function), sql_text(symbols[depth].file),
                sql_id(symbols[depth].line), sql_text(symbols[depth].mangled));
}

size_t naming_facts(const struct symbol *symbols, size_t count)
{
    size_t facts = 0;
    for (size_t i = 0; i < count; i++)
        facts += (symbols[i].function != NULL) + (symbols[i].file != NULL);
    return facts;
}
