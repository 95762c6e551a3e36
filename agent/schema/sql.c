#include "schema/sql.h"

static sqlite3_stmt *prepare(struct recording *recording, const char *sql)
{
    sqlite3_stmt *statement = g_hash_table_lookup(recording->statements, sql);
    if (statement)
        sqlite3_reset(statement);
    else if (sqlite3_prepare_v3(recording->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                                NULL) == SQLITE_OK)
        g_hash_table_insert(recording->statements, g_strdup(sql), statement);
    else
        recording_fail(recording);
    return statement;
}

static int bind_value(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->number);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, index, value->data, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, value->data, value->number, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

sqlite3_stmt *sql_bind(struct recording *recording, const char *sql, const struct sql_value *values)
{
    sqlite3_stmt *statement = recording->failure ? NULL : prepare(recording, sql);
    for (int i = 0; statement && values[i].type; i++) {
        if (bind_value(statement, i + 1, &values[i]) != SQLITE_OK) {
            recording_fail(recording);
            return NULL;
        }
    }
    return statement;
}

bool sql_next(struct recording *recording, sqlite3_stmt *statement)
{
    if (!statement)
        return false;
    int outcome = sqlite3_step(statement);
    if (outcome == SQLITE_ROW)
        return true;
    if (outcome != SQLITE_DONE)
        recording_fail(recording);
    sqlite3_reset(statement);
    return false;
}

int64_t sql_finish(struct recording *recording, sqlite3_stmt *statement)
{
    if (!sql_next(recording, statement))
        return 0;
    int64_t number = sqlite3_column_int64(statement, 0);
    if (sqlite3_reset(statement) != SQLITE_OK)
        recording_fail(recording);
    return number;
}

void sql_script(struct recording *recording, const char *sql)
{
    if (!recording->failure && sqlite3_exec(recording->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        recording_fail(recording);
}

int64_t sql_column_known(sqlite3_stmt *statement, int column)
{
    if (sqlite3_column_type(statement, column) == SQLITE_NULL)
        return -1;
    return sqlite3_column_int64(statement, column);
}

const char *sql_column_text(sqlite3_stmt *statement, int column)
{
    return (const char *)sqlite3_column_text(statement, column);
}

void sql_finalize(sqlite3_stmt *statement)
{
    sqlite3_finalize(statement);
}
