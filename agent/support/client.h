// Requests to a recorder, for everyone but the agent. See ledger/control.h.
#pragma once

#include "ledger/control.h"
#include "support/error.h"

// Sends `request`, followed by `text` unless that is NULL, to the recorder called `name`; the
// version is filled in here. Returns the reply's result, which may be empty, or NULL and an error.
// That is in G_FILE_ERROR with code G_FILE_ERROR_NOENT if no such recorder is running.
char *client_request(const char *name, struct control_request request, const char *text,
                     int timeout_ms, GError **error);

// Its two halves, for a caller that waits in its own way. The first returns a connection, or -1.
int client_send(const char *name, struct control_request request, const char *text, GError **error);
char *client_read_reply(int connection, int timeout_ms, GError **error);

// Whether it accepts connections. A stopped recorder does.
bool client_recorder_alive(const char *name);

// The names of the recorders that listen in this network namespace.
GStrv client_list_recorders(void);
