// The call that gives back what a site acquired.
#include "model/private.h"

#include <string.h>

// The first row whose kind and pattern match the acquirer decides. If none does, the kind's row.
static const struct releaser {
    enum kind kind;
    const char *acquirer;
    const char *releaser;
    bool reused; // It is meant to be kept.
} releasers[] = {
    {KIND_HEAP, "*new[]*", "delete[]"},
    {KIND_HEAP, "*new*", "delete"},
    {KIND_MMAP, "shmat", "shmdt"},
    {KIND_SEGMENT, "shm_open", "shm_unlink"},
    {KIND_DELETED, "mmap*", "munmap"},
    {KIND_DELETED, "f*open*", "fclose"},
    {KIND_FILE, "popen", "pclose"},
    {KIND_FILE, "*opendir", "closedir"},
    {KIND_FILE, "f*open*", "fclose"},
    {KIND_FILE, "tmpfile*", "fclose"},
    {KIND_FILE, "mq_open", "mq_close"},
    {KIND_STATEMENT, "sqlite3_blob*", "sqlite3_blob_close"},
    {KIND_STATEMENT, "sqlite3_backup*", "sqlite3_backup_finish"},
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
    {KIND_LEASE, "curl_easy_*", "curl_easy_cleanup", .reused = true},
    {KIND_LEASE, "curl_multi_init", "curl_multi_cleanup", .reused = true},
    {KIND_LEASE, "curl_share_init", "curl_share_cleanup", .reused = true},
    {KIND_THREAD, "thrd_create", "thrd_join or thrd_detach"},
};

static struct releaser row_for(const struct site *site)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releasers); i++)
        if (releasers[i].kind == site->kind &&
            g_pattern_match_simple(releasers[i].acquirer, site->acquirer ? site->acquirer : ""))
            return releasers[i];
    return (struct releaser){.releaser = kind_traits[site->kind].releaser};
}

const char *site_releaser(const struct site *site)
{
    return row_for(site).releaser;
}

bool site_is_reused(const struct site *site)
{
    return row_for(site).reused;
}

enum language { LANGUAGE_C, LANGUAGE_CPP, LANGUAGE_RUST, LANGUAGE_SCRIPT };

static bool is_rust(const struct frame *frame)
{
    if (frame->file)
        return g_str_has_suffix(frame->file, ".rs");
    const char *name = frame->mangled ?: "";
    return g_str_has_prefix(name, "_R") || g_pattern_match_simple("_ZN*17h????????????????E", name);
}

static enum language language_of(const struct frame *frame)
{
    static const char *const suffixes[] = {".cpp", ".cc", ".cxx", ".hpp", ".hh", NULL};
    if (frame->address == UNKNOWN)
        return LANGUAGE_SCRIPT;
    if (is_rust(frame))
        return LANGUAGE_RUST;
    const char *suffix = frame->file ? strrchr(frame->file, '.') : NULL;
    bool cpp = (suffix && g_strv_contains(suffixes, suffix)) || frame->mangled ||
               (frame->function && strstr(frame->function, "::"));
    return cpp ? LANGUAGE_CPP : LANGUAGE_C;
}

static const struct frame *frame_called(const struct stack *stack)
{
    return stack->blamed > 0 ? stack->frames[stack->blamed - 1] : NULL;
}

const struct frame *stack_maker(const struct site *site, const struct stack *stack)
{
    const struct frame *called = frame_called(stack);
    if (!called || !kind_traits[site->kind].plain ||
        language_of(stack_blamed(stack)) == LANGUAGE_SCRIPT || language_of(called) == LANGUAGE_RUST)
        return NULL;
    bool has_own_way = called->role == FRAME_LIBRARY || called->role == FRAME_PROGRAM ||
                       called->role == FRAME_RUNTIME;
    return has_own_way ? called : NULL;
}

static const char *script_releaser(const struct site *site, const struct runtime *runtime)
{
    return runtime && runtime->releaser ? runtime->releaser(site) : NULL;
}

static bool is_of_cpp_library(const struct frame *frame)
{
    return frame && ((frame->file && strstr(frame->file, "/include/c++/")) ||
                     (frame->role != FRAME_PROGRAM && frame->function &&
                      g_str_has_prefix(frame->function, "std::")));
}

static const char *cpp_releaser(const struct site *site, const struct stack *stack)
{
    const struct frame *called = frame_called(stack);
    if (is_of_cpp_library(called) && kind_traits[site->kind].has_stack)
        return "join or detach";
    if (is_of_cpp_library(called) && kind_traits[site->kind].plain)
        return "the destructor of the object that holds it";
    if (site->kind != KIND_HEAP || site->acquirer)
        return site_releaser(site);
    return stack->by_new ? "delete" : "delete or free";
}

const char *stack_releaser(const struct site *site, const struct stack *stack)
{
    const struct frame *called = frame_called(stack);
    switch (stack->depth ? language_of(stack_blamed(stack)) : LANGUAGE_C) {
    case LANGUAGE_SCRIPT:
        return script_releaser(site, stack_blamed(stack)->runtime) ?: site_releaser(site);
    case LANGUAGE_RUST:
        if (!called || !is_rust(called)) // Rust code called the C function directly.
            return site_releaser(site);
        return kind_traits[site->kind].has_stack ? "join on its handle"
                                                 : "drop on the value that owns it";
    case LANGUAGE_CPP:
        return cpp_releaser(site, stack);
    default:
        return site_releaser(site);
    }
}
