#include "preload/handles/postgresql/commands.h"

#include "ledger/sql_tokens.h"

#include <string.h>

enum { NAME_BYTES = 63 };

static struct sql_token token_at(const char *text)
{
    return sql_token_after_blanks(text, LABEL_SQL_POSTGRESQL);
}

static bool ends_command(struct sql_token token)
{
    return *token.start == ';' || token.type == TOKEN_END;
}

uint64_t commands_name_key(const char *name)
{
    uint64_t key = 0;
    for (size_t i = 0; i < NAME_BYTES && name[i]; i++)
        key = hash_word((key ^ key >> 32) + (unsigned char)name[i]);
    return key;
}

static uint64_t key_of_identifier(struct sql_token token)
{
    char name[NAME_BYTES + 1] = "";
    bool quoted = *token.start == '"';
    const char *at = token.start + quoted;
    for (size_t i = 0; i < NAME_BYTES && at < token.end - quoted; i++) {
        name[i] = (char)(quoted ? *at : sql_lower(*at));
        at += *at == '"' ? 2 : 1;
    }
    return commands_name_key(name);
}

static bool recognise(struct sql_token verb, struct command *command)
{
    bool prepares = sql_token_is(verb, "prepare");
    bool discards = sql_token_is(verb, "discard");
    if (!prepares && !discards && !sql_token_is(verb, "deallocate"))
        return false;
    struct sql_token name = token_at(verb.end);
    struct sql_token next = token_at(name.end);
    if (!prepares && sql_token_is(name, "prepare") && !ends_command(next))
        name = next;
    command->name = key_of_identifier(name);
    if (prepares) {
        command->type = COMMAND_PREPARE;
        return *next.start == '(' || sql_token_is(next, "as"); // Not PREPARE TRANSACTION 'id'.
    }
    bool all = sql_token_is(name, "all");
    command->type = all ? COMMAND_DEALLOCATE_ALL : COMMAND_DEALLOCATE;
    if (discards)
        command->type = COMMAND_DISCARD_ALL;
    return all || !discards;
}

bool commands_next(struct command_text *sql, struct command *command)
{
    while (*sql->rest) {
        struct sql_token token = token_at(sql->rest);
        bool found = recognise(token, command);
        // Most queries are one command, and need no lexing.
        if (!found && !strchr(token.start, ';'))
            return false;
        bool may_be_in_literal = sql->unsure;
        command->text = token.start;
        for (; !ends_command(token); token = token_at(token.end))
            sql->unsure |= token.unsure;
        command->bytes = may_be_in_literal ? 0 : (size_t)(token.start - command->text);
        sql->rest = token.end;
        if (found)
            return true;
    }
    return false;
}
