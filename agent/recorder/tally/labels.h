// The text by which people know a handle.
#pragma once

#include "ledger/ledger.h"

#include <stdbool.h>
#include <stddef.h>

// Valid UTF-8, or NULL if the row has no label.
char *label_of_row(const struct ledger_row *row, bool keep_sql_literals);

// Such as "tcp 127.0.0.1:9306" or "unix /run/searchd.sock".
char *label_of_socket(const struct ledger_socket_label *socket);
bool label_is_tcp(const char *label);

// False unless the row describes a socket.
bool socket_of_row(const struct ledger_row *row, struct ledger_socket_label *socket);

// The statement with ? for each literal, without comments, and with single spaces. A last ? also
// stands for all that follows a place where the reading is unsure.
char *sql_without_literals(const char *sql, enum ledger_label_format dialect);
