// flags: -lsqlite3
#include <err.h>
#include <sqlite3.h>
#include <stdio.h>

#include "catalogue.h"

static sqlite3 *db;

static void expect(int result, int expected)
{
    if (result != expected)
        errx(1, "%s", sqlite3_errmsg(db));
}

void catalogue_open(const char *location)
{
    expect(sqlite3_open_v2(location, &db, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
    expect(sqlite3_exec(db, "BEGIN", NULL, NULL, NULL), SQLITE_OK);
}

void catalogue_close(void)
{
    sqlite3_close(db);
}

int catalogue_read_books(int after, int limit, struct book *books)
{
    const char *sql = "SELECT id, author, title FROM books WHERE id > ? ORDER BY id LIMIT ?";
    sqlite3_stmt *query;
    expect(sqlite3_prepare_v2(db, sql, -1, &query, NULL), SQLITE_OK);
    sqlite3_bind_int(query, 1, after);
    sqlite3_bind_int(query, 2, limit);

    int count = 0;
    for (; sqlite3_step(query) == SQLITE_ROW; count++) {
        books[count].id = sqlite3_column_int(query, 0);
        books[count].author = sqlite3_column_int(query, 1);
        snprintf(books[count].title, TEXT_BYTES, "%s", sqlite3_column_text(query, 2));
    }
    expect(sqlite3_finalize(query), SQLITE_OK);
    return count;
}

void catalogue_find_author(int id, char name[TEXT_BYTES])
{
    const char *sql = "SELECT name FROM authors WHERE id = ?";
    sqlite3_stmt *lookup;
    expect(sqlite3_prepare_v2(db, sql, -1, &lookup, NULL), SQLITE_OK); // FAULT: never finalized
    sqlite3_bind_int(lookup, 1, id);
    expect(sqlite3_step(lookup), SQLITE_ROW);
    snprintf(name, TEXT_BYTES, "%s", sqlite3_column_text(lookup, 0));

    if (fixed)
        sqlite3_finalize(lookup);
    else
        sqlite3_reset(lookup);
}
