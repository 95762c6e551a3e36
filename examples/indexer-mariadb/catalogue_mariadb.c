// flags: $(pkg-config --cflags --libs libmariadb)
#include <err.h>
#include <mysql.h>
#include <stdio.h>
#include <stdlib.h>

#include "../indexer/catalogue.h"

static MYSQL *db;

void catalogue_open(const char *location)
{
    db = mysql_init(NULL);
    if (db == NULL || !mysql_real_connect(db, NULL, NULL, NULL, "catalogue", 0, location, 0))
        errx(1, "%s", mysql_error(db));
}

void catalogue_close(void)
{
    mysql_close(db);
    mysql_library_end();
}

int catalogue_read_books(int after, int limit, struct book *books)
{
    char sql[128];
    snprintf(sql, sizeof sql,
             "SELECT id, author, title FROM books WHERE id > %d ORDER BY id LIMIT %d", after,
             limit);
    MYSQL_RES *rows = mysql_query(db, sql) == 0 ? mysql_store_result(db) : NULL;
    if (rows == NULL)
        errx(1, "%s", mysql_error(db));

    int count = 0;
    for (MYSQL_ROW row; (row = mysql_fetch_row(rows)) != NULL; count++) {
        books[count].id = atoi(row[0]);
        books[count].author = atoi(row[1]);
        snprintf(books[count].title, TEXT_BYTES, "%s", row[2]);
    }
    mysql_free_result(rows);
    return count;
}

void catalogue_find_author(int id, char name[TEXT_BYTES])
{
    static const char sql[] = "SELECT name FROM authors WHERE id = ?";
    MYSQL_BIND parameter = {.buffer_type = MYSQL_TYPE_LONG, .buffer = &id};
    MYSQL_BIND column = {
        .buffer_type = MYSQL_TYPE_STRING, .buffer = name, .buffer_length = TEXT_BYTES};

    MYSQL_STMT *lookup = mysql_stmt_init(db); // FAULT: never closed
    if (lookup == NULL)
        errx(1, "%s", mysql_error(db));
    if (mysql_stmt_prepare(lookup, sql, sizeof sql - 1) ||
        mysql_stmt_bind_param(lookup, &parameter) || mysql_stmt_execute(lookup) ||
        mysql_stmt_bind_result(lookup, &column) || mysql_stmt_fetch(lookup))
        errx(1, "%s", mysql_stmt_error(lookup));

    if (fixed)
        mysql_stmt_close(lookup);
    else
        mysql_stmt_free_result(lookup);
}
