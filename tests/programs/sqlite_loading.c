// Reaches SQLite in the way that its first argument names, and leaves three statements each time.
// The others are libraries to load. Only a build with LINKED, which also serves as a
// plugin, names SQLite's functions.
#include "host.h"

#include <dlfcn.h>
#include <sqlite3.h>
#include <string.h>

static void leak(__typeof__(sqlite3_open) *open, __typeof__(sqlite3_prepare_v2) *prepare,
                 __typeof__(sqlite3_finalize) *finalize)
{
    sqlite3 *connection = NULL;
    sqlite3_stmt *statement = NULL;
    CHECK(open(":memory:", &connection) == SQLITE_OK);
    for (int i = 0; i < 4; i++)
        CHECK(prepare(connection, "SELECT 1", -1, &statement, NULL) == SQLITE_OK);
    CHECK(finalize(statement) == SQLITE_OK);
}

#ifdef LINKED
static int prepare_by_name(sqlite3 *connection, const char *sql, int bytes, sqlite3_stmt **made,
                           const char **tail)
{
    return sqlite3_prepare_v2(connection, sql, bytes, made, tail) ? SQLITE_ERROR : SQLITE_OK;
}

void leak_by_name(void)
{
    leak(sqlite3_open, prepare_by_name, sqlite3_finalize);
}

int main(void)
{
    leak_by_name();
}
#else
#pragma weak sqlite3_open

static void *load(const char *path, int flags)
{
    void *library = dlopen(path, flags);
    CHECK(library);
    return library;
}

static void call_plugin(const char *path, int flags)
{
    ((void (*)(void))dlsym(load(path, flags), "leak_by_name"))();
}

static void *call_by_handle(const char *path)
{
    void *library = load(path, RTLD_NOW);
    leak(dlsym(library, "sqlite3_open"), dlsym(library, "sqlite3_prepare_v2"),
         dlsym(library, "sqlite3_finalize"));
    return library;
}

int main(int count, char **words)
{
    CHECK(count >= 3);
    const char *way = words[1];
    const char *path = words[2];
    if (strcmp(way, "local") == 0) {
        call_plugin(path, RTLD_LAZY | RTLD_LOCAL);
    } else if (strcmp(way, "deep") == 0) {
        call_plugin(path, RTLD_NOW | RTLD_DEEPBIND);
    } else if (strcmp(way, "reload") == 0) {
        for (int i = 0; i < 3; i++)
            CHECK(dlclose(call_by_handle(path)) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    } else {
        for (int i = 2; i < count; i++)
            call_by_handle(words[i]);
    }
    CHECK(!sqlite3_open);
    const char *absent[] = {"sqlite3_open", "PQexec", "mysql_init", "SQLPrepare", "curl_easy_init"};
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++)
        CHECK(!dlsym(RTLD_DEFAULT, absent[i]));
}
#endif
