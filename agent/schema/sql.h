// Statements on a recording. Each SQL text is prepared once and kept. A failure is remembered and
// makes later calls do nothing, so a run of calls needs just one recording_check at its end:
//
//     sqlite3_stmt *row = sql_query(recording, "SELECT pid FROM process WHERE run = ?",
//     sql_int(n)); while (sql_next(recording, row))
//         use(sqlite3_column_int(row, 0));
//     return recording_check(recording, error);
#pragma once

#include "schema/recording.h"

#include <stdint.h>

// A parameter. Text and blobs are borrowed until the statement has run to its end.
struct sql_value {
    int type; // SQLITE_INTEGER and so on.
    int64_t number;
    const void *data;
};

static inline struct sql_value sql_int(int64_t number)
{
    return (struct sql_value){SQLITE_INTEGER, number};
}

// NULL if `number` is negative.
static inline struct sql_value sql_known(int64_t number)
{
    return (struct sql_value){number < 0 ? SQLITE_NULL : SQLITE_INTEGER, number};
}

// NULL if `id` is zero.
static inline struct sql_value sql_id(int64_t id)
{
    return sql_known(id ? id : -1);
}

static inline struct sql_value sql_text(const char *text)
{
    return (struct sql_value){text ? SQLITE_TEXT : SQLITE_NULL, 0, text};
}

static inline struct sql_value sql_blob(const GByteArray *blob)
{
    return (struct sql_value){SQLITE_BLOB, blob->len, blob->len ? (const void *)blob->data : ""};
}

#define SQL_VALUES(...) ((const struct sql_value[]){__VA_ARGS__ __VA_OPT__(, ){0}})

// Binds the values and returns the statement, which the recording owns, or NULL after a failure.
// Call sqlite3_reset on one that is left before its last row: until then it holds a snapshot.
#define sql_query(recording, sql, ...) sql_bind(recording, sql, SQL_VALUES(__VA_ARGS__))

// Runs a statement. Returns the first column of its first row, or zero if there is none.
#define sql_number(recording, sql, ...) \
    sql_finish(recording, sql_query(recording, sql, __VA_ARGS__))

#define sql_run(recording, sql, ...) ((void)sql_number(recording, sql, __VA_ARGS__))

// Moves to the next row. False at the end and on failure.
bool sql_next(struct recording *recording, sqlite3_stmt *statement);

// Runs any number of statements that have no parameters, without keeping them.
void sql_script(struct recording *recording, const char *sql);

// -1 for NULL.
int64_t sql_column_known(sqlite3_stmt *statement, int column);

// Valid until the next row. NULL for NULL.
const char *sql_column_text(sqlite3_stmt *statement, int column);

sqlite3_stmt *sql_bind(struct recording *recording, const char *sql,
                       const struct sql_value *values);
int64_t sql_finish(struct recording *recording, sqlite3_stmt *statement);
void sql_finalize(sqlite3_stmt *statement);
