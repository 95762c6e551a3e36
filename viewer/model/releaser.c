// The call that gives back what a site acquired.
#include "model/private.h"

// The first row whose kind and pattern match the acquirer decides.
static const struct {
    enum kind kind;
    const char *acquirer;
    const char *releaser;
} releasers[] = {
    {KIND_HEAP, "*new[]*", "delete[]"},
    {KIND_HEAP, "*new*", "delete"},
    {KIND_HEAP, "*", "free"},
    {KIND_MMAP, "shmat", "shmdt"},
    {KIND_MMAP, "*", "munmap"},
    {KIND_SOCKET, "*", "close"},
    {KIND_FILE, "popen", "pclose"},
    {KIND_FILE, "*opendir", "closedir"},
    {KIND_FILE, "f*open*", "fclose"},
    {KIND_FILE, "tmpfile*", "fclose"},
    {KIND_FILE, "mq_open", "mq_close"},
    {KIND_FILE, "*", "close"},
    {KIND_STATEMENT, "sqlite3_blob*", "sqlite3_blob_close"},
    {KIND_STATEMENT, "sqlite3_*", "sqlite3_finalize"},
    {KIND_STATEMENT, "PQ*", "DEALLOCATE"},
    {KIND_STATEMENT, "mysql_*", "mysql_stmt_close"},
    {KIND_STATEMENT, "SQLAlloc*", "SQLFreeHandle"},
    {KIND_STATEMENT, "*Statement", "Statement.close"},
    {KIND_STATEMENT, "*prepareCall", "Statement.close"},
    {KIND_CONNECTION, "sqlite3_*", "sqlite3_close"},
    {KIND_CONNECTION, "PQ*", "PQfinish"},
    {KIND_CONNECTION, "mysql_*", "mysql_close"},
    {KIND_CONNECTION, "SQL*", "SQLDisconnect and SQLFreeHandle"},
    {KIND_CONNECTION, "*Connection", "Connection.close"},
    {KIND_CONNECTION, "*connect", "Connection.close"},
    {KIND_RESULT, "PQ*", "PQclear"},
    {KIND_RESULT, "mysql_*", "mysql_free_result"},
    {KIND_RESULT, "sqlite3_get_table", "sqlite3_free_table"},
    {KIND_RESULT, "*executeQuery", "ResultSet.close"},
    {KIND_LEASE, "apr_reslist_*", "apr_reslist_release"},
    {KIND_LEASE, "curl_easy_*", "curl_easy_cleanup"},
    {KIND_LEASE, "curl_multi_init", "curl_multi_cleanup"},
    {KIND_LEASE, "curl_share_init", "curl_share_cleanup"},
    {KIND_THREAD, "thrd_create", "thrd_join or thrd_detach"},
    {KIND_THREAD, "*", "pthread_join or pthread_detach"},
};

const char *site_releaser(const struct site *site)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releasers); i++)
        if (releasers[i].kind == site->kind &&
            g_pattern_match_simple(releasers[i].acquirer, site->acquirer ? site->acquirer : ""))
            return releasers[i].releaser;
    return NULL;
}
