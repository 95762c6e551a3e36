#include "schema/upgrade.h"

#include "schema/definition.h"
#include "schema/sql.h"

#include <string.h>

// Columns whose values an older format held in some other way. Any other takes its default.
static const struct {
    const char *table;
    const char *column;
    const char *value; // Of a row named `old`.
} derivations[] = {
    {"process", "runtime",
     "(SELECT 'jvm' FROM process_limit WHERE process = old.id AND resource = 'java heap')"},
    {"process", "attached",
     "EXISTS (SELECT * FROM warning WHERE process = old.id AND text GLOB 'Tenure was attached "
     "while the program ran*')"},
    {"handle", "tcp", "(label GLOB 'tcp *') IS TRUE"},
    {"scan_site", "root_is_variable", "(root GLOB 'global *') IS TRUE"},
    {"scan_root", "unread", "root = 'no pointer in memory, but perhaps a register'"},
};

static const char *derivation_of(const char *table, const char *column)
{
    for (size_t i = 0; i < G_N_ELEMENTS(derivations); i++)
        if (g_str_equal(derivations[i].table, table) && g_str_equal(derivations[i].column, column))
            return derivations[i].value;
    return NULL;
}

// An empty recording of the current format. It is kept, as a viewer may open thousands of files.
static sqlite3 *current_format(void)
{
    static sqlite3 *format;
    if (g_once_init_enter(&format)) {
        sqlite3 *db = NULL;
        if (sqlite3_open(":memory:", &db) != SQLITE_OK ||
            sqlite3_exec(db, recording_tables, NULL, NULL, NULL) != SQLITE_OK)
            g_error("cannot load the recording's format: %s", sqlite3_errmsg(db));
        g_once_init_leave(&format, db);
    }
    return format;
}

// A NULL `column` asks for the table itself.
static bool has(const struct recording *recording, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(recording->db, "main", table, column, NULL, NULL, NULL,
                                         NULL, NULL) == SQLITE_OK;
}

static void add_columns(struct recording *recording, const char *table, bool in_place,
                        GString *script)
{
    g_autoptr(GString) added = g_string_new(NULL);
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(current_format(),
                       "SELECT name, type || iif(\"notnull\", ' NOT NULL', ''),"
                       " coalesce(dflt_value, 'NULL') FROM pragma_table_info(?)",
                       -1, &row, NULL);
    sqlite3_bind_text(row, 1, table, -1, SQLITE_STATIC);
    while (sqlite3_step(row) == SQLITE_ROW) {
        const char *column = sql_column_text(row, 0);
        const char *fallback = sql_column_text(row, 2);
        if (has(recording, table, column))
            continue;
        const char *derived = derivation_of(table, column);
        if (in_place)
            g_string_append_printf(script, "ALTER TABLE %s ADD COLUMN %s %s DEFAULT %s;", table,
                                   column, sql_column_text(row, 1), fallback);
        else
            g_string_append_printf(added, ", %s AS %s", derived ?: fallback, column);
        if (in_place && derived)
            g_string_append_printf(script, "UPDATE %s AS old SET %s = %s WHERE %s IS NOT %s;",
                                   table, column, derived, column, derived);
    }
    sqlite3_finalize(row);
    // A temporary view or table hides the table of the same name. Readers look up each process's
    // scans, which is quadratic without an index, and only a copy can have one.
    if (added->len > 0 && g_str_equal(table, "scan")) {
        g_string_append_printf(script,
                               "CREATE TEMP VIEW scan_now AS SELECT *%s FROM main.scan AS old;"
                               "CREATE TEMP TABLE scan AS SELECT * FROM scan_now WHERE false;"
                               "CREATE INDEX temp.scan_by_process ON scan (process);",
                               added->str);
        recording->copied_at_version = -1;
    } else if (added->len > 0) {
        g_string_append_printf(script, "CREATE TEMP VIEW %s AS SELECT *%s FROM main.%s AS old;",
                               table, added->str, table);
    }
}

static void upgrade(struct recording *recording, bool in_place)
{
    g_autoptr(GString) script = g_string_new(NULL);
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(current_format(),
                       "SELECT name, type = 'table', sql FROM sqlite_schema WHERE sql NOT NULL", -1,
                       &row, NULL);
    while (sqlite3_step(row) == SQLITE_ROW) {
        const char *name = sql_column_text(row, 0);
        bool is_table = sqlite3_column_int(row, 1);
        const char *creation = sql_column_text(row, 2);
        if (is_table && has(recording, name, NULL))
            add_columns(recording, name, in_place, script);
        else if (is_table && !in_place)
            g_string_append_printf(script, "CREATE TEMP%s;", creation + strlen("CREATE"));
        else if (in_place && !sql_number(recording, "SELECT 1 FROM sqlite_schema WHERE name = ?",
                                         sql_text(name)))
            g_string_append_printf(script, "%s;", creation);
    }
    sqlite3_finalize(row);
    sql_script(recording, script->str);
}

void upgrade_in_place(struct recording *recording)
{
    upgrade(recording, true);
}

void upgrade_for_reading(struct recording *recording)
{
    sql_script(recording, "PRAGMA temp_store = MEMORY");
    upgrade(recording, false);
    upgrade_refresh(recording);
}

void upgrade_refresh(struct recording *recording)
{
    if (!recording->copied_at_version)
        return;
    int64_t version = sql_number(recording, "PRAGMA data_version");
    if (version != recording->copied_at_version)
        sql_script(recording,
                   "DELETE FROM temp.scan; INSERT INTO temp.scan SELECT * FROM scan_now");
    recording->copied_at_version = version;
}
