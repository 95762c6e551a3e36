// Finds the commands that make and drop prepared statements in PostgreSQL's SQL.
#pragma once

#include "preload/base/base.h"

enum command_type {
    COMMAND_PREPARE,
    COMMAND_DEALLOCATE,
    COMMAND_DEALLOCATE_ALL,
    COMMAND_DISCARD_ALL,
};

struct command {
    enum command_type type;
    uint64_t name;    // As from commands_name_key.
    const char *text; // The whole command, or nothing if it may be part of a literal.
    size_t bytes;
};

struct command_text {
    const char *rest;
    bool unsure; // Of how to read what came before.
};

// Moves past the next such command. False if there is none.
bool commands_next(struct command_text *sql, struct command *command);

// Equal for names that the server takes to be the same.
uint64_t commands_name_key(const char *name);
