#include "preload/handles/postgresql/session.h"

#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/handles/groups.h"
#include "preload/handles/table.h"
#include "preload/stack/capture.h"

#include <string.h>

struct expectation {
    struct expectation *next;
    uint64_t query;
    const char *tag;
    enum command_type type;
    uint64_t name;
    uint32_t site;
    size_t bytes;
    char text[];
};

// Hangs from the connection's handle.
struct session {
    uint64_t scope;
    uint64_t begun;
    uint64_t ended;
    struct expectation *first;
    struct expectation *last;
};

// Unless the result is NULL, the caller must leave the thread.
static struct session *enter(const void *connection, struct thread **thread)
{
    if (!(*thread = thread_enter()))
        return NULL;
    struct session *session = NULL;
    struct handle *handle = table_lock(track_pointer(connection));
    if (handle) {
        if (!handle->state)
            handle->state = (uintptr_t)memory_take(sizeof *session);
        session = (struct session *)handle->state;
        table_unlock(handle);
    }
    if (session)
        session->scope = track_key(connection);
    else
        thread_leave(*thread);
    return session;
}

static void settle_first(struct thread *thread, struct session *session, bool succeeded)
{
    struct expectation *first = session->first;
    struct handle_name name = {FAMILY_PREPARED, session->scope, first->name};
    if (succeeded && first->type == COMMAND_PREPARE)
        track_add_member(thread, name, session->scope,
                         &(struct ledger_row){.kind = KIND_STATEMENT, .site = first->site},
                         (struct label){LABEL_SQL_POSTGRESQL, first->text, first->bytes});
    else if (succeeded && first->type == COMMAND_DEALLOCATE)
        table_remove(name);
    else if (succeeded)
        groups_release(FAMILY_PREPARED, session->scope);
    session->first = first->next;
    memory_give_back(first, sizeof *first + first->bytes);
}

static void end_queries(struct thread *thread, struct session *session, uint64_t last,
                        bool succeeded)
{
    session->ended = last;
    while (session->first && session->first->query <= last)
        settle_first(thread, session, succeeded);
}

void session_begin_query(const void *connection, bool pipelined)
{
    struct thread *thread = NULL;
    struct session *session = enter(connection, &thread);
    if (!session)
        return;
    if (!pipelined)
        end_queries(thread, session, session->begun, false);
    session->begun++;
    thread_leave(thread);
}

void session_expect(const void *connection, struct call call, const struct command *command,
                    const char *tag)
{
    struct thread *thread = NULL;
    struct session *session = enter(connection, &thread);
    if (!session)
        return;
    bool prepares = command->type == COMMAND_PREPARE;
    size_t bytes =
        prepares ? track_label(LABEL_SQL_POSTGRESQL, command->text, command->bytes).bytes : 0;
    struct expectation *added = memory_take(sizeof *added + bytes);
    if (added) {
        *added = (struct expectation){NULL, session->begun, tag, command->type, command->name};
        if (prepares)
            added->site = capture_site(thread, call.frame, KIND_STATEMENT, call.function);
        added->bytes = bytes;
        if (bytes)
            memcpy(added->text, command->text, bytes);
        *(session->first ? &session->last->next : &session->first) = added;
        session->last = added;
    } else {
        pages_note_loss(LOSS_HANDLES);
    }
    thread_leave(thread);
}

void session_confirm(const void *connection, const char *tag)
{
    struct thread *thread = NULL;
    struct session *session = enter(connection, &thread);
    if (!session)
        return;
    const struct expectation *first = session->first;
    if (first && first->query == session->ended + 1 && strcmp(first->tag, tag) == 0)
        settle_first(thread, session, true);
    thread_leave(thread);
}

void session_end_query(const void *connection, bool succeeded)
{
    struct thread *thread = NULL;
    struct session *session = enter(connection, &thread);
    if (!session)
        return;
    if (session->ended < session->begun)
        end_queries(thread, session, session->ended + 1, succeeded);
    thread_leave(thread);
}

void session_end(const void *connection)
{
    struct thread *thread = NULL;
    struct session *session = enter(connection, &thread);
    if (!session)
        return;
    end_queries(thread, session, session->begun, false);
    groups_release(FAMILY_PREPARED, session->scope);
    struct handle *handle = table_lock(track_pointer(connection));
    if (handle) {
        handle->state = 0;
        table_unlock(handle);
    }
    memory_give_back(session, sizeof *session);
    thread_leave(thread);
}
