// The `marks` of planner/catalogue.h. The agent only looks whether a file could have one.
#pragma once

#define MARKS_JEMALLOC "*je_tcache_bin_flush_small*", "*je_arena_malloc_hard*"
#define MARKS_TCMALLOC "_ZN8tcmalloc11ThreadCache21FetchFromCentralCache*", "tc_malloc"
#define MARKS_MIMALLOC "_mi_malloc_generic*"
#define MARKS_SQLITE "sqlite3_step", "sqlite3VdbeExec*", "sqlite3RunParser*"
#define MARKS_LIBPQ "PQconnectPoll*"
#define MARKS_MYSQL "mysql_real_connect"
#define MARKS_ODBC "__connect_part_one"
#define MARKS_CURL "Curl_open", "Curl_open.*"
#define MARKS_APR "apr_reslist_create"

#define ALL_MARKS                                                                           \
    MARKS_JEMALLOC, MARKS_TCMALLOC, MARKS_MIMALLOC, MARKS_SQLITE, MARKS_LIBPQ, MARKS_MYSQL, \
        MARKS_ODBC, MARKS_CURL, MARKS_APR
