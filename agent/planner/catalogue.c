#include "planner/catalogue.h"

#include "ledger/library_marks.h"
#include "ledger/plan.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define HEAP "the heap blocks that it serves"

const struct known_library known_libraries[] = {
    {"jemalloc", "mallocx", HEAP, PLAN_ALLOCATOR_COUNTED,
     .names = LIST("*je_*", "_ZL*fallback*", "_Z*fallbackNew*", "_Z*fallback_impl*"),
     .slow_paths = LIST("*je_malloc_default*", "*je_free_default*", "*je_sdallocx_default*",
                        "*je_tcache_alloc_small_hard*", "*je_tcache_bin_flush_small*",
                        "*je_arena_malloc_hard*", "*je_arena_palloc*"),
     .marks = LIST(MARKS_JEMALLOC), .helpers = LIST("mallctlnametomib"), .is_jemalloc = true},
    {"tcmalloc", "tc_malloc", HEAP, PLAN_ALLOCATOR_COUNTED,
     .names = LIST("tc_*", "_Z*tcmalloc*", "*TCMalloc*", "_ZN15MallocExtension*",
                   "_Z*SysAllocator*", "mmap", "mmap64", "munmap", "mremap"),
     .slow_paths = LIST("_ZN8tcmalloc*allocate_full_*", "_ZN8tcmalloc11ThreadCache11ListTooLong*",
                        "_ZN8tcmalloc11ThreadCache21FetchFromCentralCache*"),
     .marks = LIST(MARKS_TCMALLOC)},
    {"mimalloc", "mi_malloc", HEAP, PLAN_ALLOCATOR_COUNTED, .names = LIST("mi_*", "_mi_*"),
     .slow_paths = LIST("_mi_malloc_generic*", "*mi_free_generic*", "_mi_page_retire*"),
     .marks = LIST(MARKS_MIMALLOC), .helpers = LIST("mi_heap_visit_blocks", "mi_heap_get_backing"),
     .dependence = LIST("mi_heap_destroy", "mi_heap_visit_blocks"),
     .idle_beside = "_PyObject_MiMalloc"},
    {"SQLite", "sqlite3_prepare_v2", "its statements", PLAN_SQLITE_COUNTED,
     .names = LIST("sqlite3*"),
     .slow_paths = LIST("sqlite3LockAndPrepare*", "sqlite3VdbeDelete*", "sqlite3VdbeFinalize*",
                        "sqlite3Close", "sqlite3Close.*", "sqlite3LeaveMutexAndCloseZombie*"),
     .marks = LIST(MARKS_SQLITE),
     .helpers = LIST("sqlite3_next_stmt", "sqlite3_db_mutex", "sqlite3_mutex_enter",
                     "sqlite3_mutex_leave")},
    {"libpq", "PQconnectdb", "its connections, statements and results",
     .names = LIST("PQ*", "pq*", "lo_*", "pg_*"), .marks = LIST(MARKS_LIBPQ),
     .helpers = LIST("PQcmdStatus", "PQdb", "PQhost", "PQpipelineStatus", "PQport",
                     "PQresultStatus", "PQstatus")},
    {"The MariaDB or MySQL client", "mysql_stmt_init", "its connections, statements and results",
     .names = LIST("mysql_*", "mariadb_*", "ma_*", "mthd_*"), .marks = LIST(MARKS_MYSQL)},
    {"ODBC", "SQLAllocHandle", "its connections and statements",
     .names = LIST("SQL*", "__SQL*", "__connect*", "__disconnect*"), .marks = LIST(MARKS_ODBC)},
    {"libcurl", "curl_easy_init", "its handles", .names = LIST("curl_*", "Curl_*", "curlx_*"),
     .slow_paths = LIST("Curl_open", "Curl_open.*", "Curl_close", "Curl_close.*"),
     .marks = LIST(MARKS_CURL)},
    {"APR", "apr_reslist_acquire", "its leases", .names = LIST("apr_reslist_*"),
     .marks = LIST(MARKS_APR)},
    {0},
};
