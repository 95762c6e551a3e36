// Finds the commands that make and drop prepared statements in PostgreSQL's SQL.
#pragma once

#include "preload/core/base.h"

enum command_type {
    COMMAND_PREPARE,
    COMMAND_DEALLOCATE,
    COMMAND_DEALLOCATE_ALL,
    COMMAND_DISCARD_ALL,
};

struct command {
    enum command_type type;
    uint64_t name;    // As from commands_name_key.
    const char *text; // The whole command.
    size_t bytes;
};

// Moves `*sql` past the next such command. False if there is none.
bool commands_next(const char **sql, struct command *command);

// Equal for names that the server takes to be the same.
uint64_t commands_name_key(const char *name);
