// Each actor acquires through functions of its own, on a line of its own, so that no two actors
// share a site or a finding. score.py generates the lines.
#pragma once

#include <fcntl.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdlib.h>

enum { SITE_COUNT = 72 };

union handle {
    void *pointer;
    int descriptor;
    sqlite3_stmt *statement;
};

struct site {
    bool (*allocate)(union handle *handle, size_t bytes);
    bool (*open)(union handle *handle);
    bool (*prepare)(union handle *handle, sqlite3 *database);
};

extern const struct site sites[SITE_COUNT];

#define DEFINE_SITE(n)                                                                    \
    static bool allocate_##n(union handle *handle, size_t bytes)                          \
    {                                                                                     \
        return (handle->pointer = malloc(bytes)) != NULL;                                 \
    }                                                                                     \
    static bool open_##n(union handle *handle)                                            \
    {                                                                                     \
        return (handle->descriptor = open("/dev/null", O_RDONLY)) >= 0;                   \
    }                                                                                     \
    static bool prepare_##n(union handle *handle, sqlite3 *database)                      \
    {                                                                                     \
        return !sqlite3_prepare_v2(database, "SELECT " #n, -1, &handle->statement, NULL); \
    }
