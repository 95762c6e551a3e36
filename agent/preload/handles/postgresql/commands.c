#include "preload/handles/postgresql/commands.h"

#include <string.h>

enum { NAME_BYTES = 63 };

struct token {
    const char *start;
    const char *end;
};

// The C library's own depend on the locale.
static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static bool starts_word(char c)
{
    return (lower(c) >= 'a' && lower(c) <= 'z') || c == '_' || (unsigned char)c >= 0x80;
}

static const char *skip_word(const char *text, bool dollars)
{
    while (starts_word(*text) || (*text >= '0' && *text <= '9') || (dollars && *text == '$'))
        text++;
    return text;
}

// Block comments nest.
static const char *skip_blanks(const char *text)
{
    for (size_t depth = 0; *text;) {
        if (text[0] == '/' && text[1] == '*') {
            depth++;
            text += 2;
        } else if (depth && text[0] == '*' && text[1] == '/') {
            depth--;
            text += 2;
        } else if (depth || (unsigned char)*text <= ' ') {
            text++;
        } else if (text[0] == '-' && text[1] == '-') {
            text += strcspn(text, "\r\n");
        } else {
            break;
        }
    }
    return text;
}

static const char *skip_quoted(const char *text, bool backslash_escapes)
{
    for (char quote = *text++; *text;) {
        if ((backslash_escapes && *text == '\\' && text[1]) || (*text == quote && text[1] == quote))
            text += 2;
        else if (*text++ == quote)
            break;
    }
    return text;
}

static const char *skip_dollar(const char *text)
{
    const char *tag_end = starts_word(text[1]) ? skip_word(text + 1, false) : text + 1;
    if (*tag_end != '$')
        return text + 1;
    size_t tag_bytes = (size_t)(tag_end + 1 - text);
    const char *at = strchrnul(tag_end + 1, '$');
    while (*at && strncmp(at, text, tag_bytes) != 0)
        at = strchrnul(at + 1, '$');
    return *at ? at + tag_bytes : at;
}

static struct token token_at(const char *text)
{
    text = skip_blanks(text);
    const char *end = *text ? text + 1 : text;
    if (*text == '\'' || *text == '"')
        end = skip_quoted(text, false);
    else if (lower(*text) == 'e' && text[1] == '\'')
        end = skip_quoted(text + 1, true);
    else if (*text == '$')
        end = skip_dollar(text);
    else if (starts_word(*text))
        end = skip_word(text, true);
    return (struct token){text, end};
}

static bool is_word(struct token token, const char *word)
{
    for (; token.start < token.end && lower(*token.start) == *word; word++)
        token.start++;
    return token.start == token.end && !*word;
}

static bool ends_command(struct token token)
{
    return *token.start == ';' || !*token.start;
}

uint64_t commands_name_key(const char *name)
{
    uint64_t key = 0;
    for (size_t i = 0; i < NAME_BYTES && name[i]; i++)
        key = hash_word((key ^ key >> 32) + (unsigned char)name[i]);
    return key;
}

static uint64_t key_of_identifier(struct token token)
{
    char name[NAME_BYTES + 1] = "";
    bool quoted = *token.start == '"';
    const char *at = token.start + quoted;
    for (size_t i = 0; i < NAME_BYTES && at < token.end - quoted; i++) {
        name[i] = (char)(quoted ? *at : lower(*at));
        at += *at == '"' ? 2 : 1;
    }
    return commands_name_key(name);
}

static bool recognise(struct token verb, struct command *command)
{
    bool prepares = is_word(verb, "prepare");
    bool discards = is_word(verb, "discard");
    if (!prepares && !discards && !is_word(verb, "deallocate"))
        return false;
    struct token name = token_at(verb.end);
    struct token next = token_at(name.end);
    if (!prepares && is_word(name, "prepare") && !ends_command(next))
        name = next;
    command->name = key_of_identifier(name);
    if (prepares) {
        command->type = COMMAND_PREPARE;
        return *next.start == '(' || is_word(next, "as"); // Not PREPARE TRANSACTION 'id'.
    }
    bool all = is_word(name, "all");
    command->type = all ? COMMAND_DEALLOCATE_ALL : COMMAND_DEALLOCATE;
    if (discards)
        command->type = COMMAND_DISCARD_ALL;
    return all || !discards;
}

bool commands_next(const char **sql, struct command *command)
{
    while (**sql) {
        struct token token = token_at(*sql);
        bool found = recognise(token, command);
        // Most queries are one command, and need no lexing.
        if (!found && !strchr(token.start, ';'))
            return false;
        command->text = token.start;
        while (!ends_command(token))
            token = token_at(token.end);
        command->bytes = (size_t)(token.start - command->text);
        *sql = token.end;
        if (found)
            return true;
    }
    return false;
}
