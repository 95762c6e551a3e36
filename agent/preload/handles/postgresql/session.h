// A connection's named statements. They live on the server, so a command that makes or drops one
// waits in a queue until a result confirms it. One thread at a time uses a connection.
#pragma once

#include "preload/handles/postgresql/commands.h"
#include "preload/handles/track.h"

// Starts the next query. Unless it joins a pipeline, all before it are over.
void session_begin_query(const void *connection, bool pipelined);

// Queues a command of that query. `tag` is the command tag of the result that will confirm it.
void session_expect(const void *connection, struct call call, const struct command *command,
                    const char *tag);

// A command of the oldest query that is not over has succeeded.
void session_confirm(const void *connection, const char *tag);

// The oldest query is over. What no result has confirmed is carried out only if `succeeded`.
void session_end_query(const void *connection, bool succeeded);

// The server has forgotten everything.
void session_end(const void *connection);
