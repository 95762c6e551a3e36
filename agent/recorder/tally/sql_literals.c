// Keeps the tokens of SQL that are certainly keywords, names or signs.
#include "ledger/sql_tokens.h"
#include "recorder/tally/labels.h"

#include <glib.h>
#include <string.h>

#define IS_ANY(token, ...) is_any(token, (const char *const[]){__VA_ARGS__, NULL})

// What is known of the statement so far.
struct statement {
    enum ledger_label_format dialect;
    struct sql_token verb;
    struct sql_token previous;
    struct sql_token before_previous;
    unsigned depth;     // Of brackets.
    uint64_t queries;   // A bit for each depth at which FROM leads to a table, as TRIM's does not.
    bool in_target;     // Between INSERT INTO and the end of its columns.
    bool in_assignment; // In UPDATE's SET clause.
};

static bool is_any(struct sql_token token, const char *const words[])
{
    while (*words && !sql_token_is(token, *words))
        words++;
    return *words != NULL;
}

static uint64_t depth_bit(const struct statement *statement)
{
    return statement->depth < 64 ? 1ULL << statement->depth : 0;
}

// SQLite reads a "double-quoted" word as a string wherever a value may stand, if no column has
// that name.
static bool can_only_be_name(const struct statement *statement, struct sql_token token)
{
    struct sql_token previous = statement->previous;
    struct sql_token next = sql_token_after_blanks(token.end, statement->dialect);
    if (sql_token_is(previous, ".") || (sql_token_is(next, ".") && next.end[0]))
        return true;
    if (sql_token_is(previous, "from"))
        return (statement->queries & depth_bit(statement)) &&
               !sql_token_is(statement->before_previous, "distinct");
    if (sql_token_is(previous, "as"))
        return statement->queries != 0;
    if (statement->in_assignment && statement->depth == 0 && IS_ANY(previous, "set", ","))
        return sql_token_is(next, "=");
    return statement->in_target || IS_ANY(previous, "join", "update", "table", "index", "exists");
}

static bool is_harmless(const struct statement *statement, struct sql_token token)
{
    if (token.type != TOKEN_QUOTED_NAME && token.type != TOKEN_NAME_OR_STRING)
        return token.type != TOKEN_LITERAL;
    return !sql_token_is(statement->previous, "password") &&
           (token.type == TOKEN_QUOTED_NAME || can_only_be_name(statement, token));
}

// Some statements take values that need no quotes, such as SQLCipher's PRAGMA key = secret.
static bool starts_bare_values(const struct statement *statement, struct sql_token token)
{
    if (sql_token_is(statement->verb, "pragma"))
        return IS_ANY(token, "=", "(");
    if (sql_token_is(statement->verb, "set"))
        return IS_ANY(statement->previous, "=", "to");
    return sql_token_is(statement->verb, "attach") ||
           sql_token_is(statement->previous, "identified");
}

static void advance(struct statement *statement, struct sql_token token)
{
    if (sql_token_is(token, ";")) {
        *statement = (struct statement){statement->dialect};
        return;
    }
    if (!statement->verb.start)
        statement->verb = token;
    if (sql_token_is(token, "(")) {
        statement->depth++;
    } else if (sql_token_is(token, ")") && statement->depth > 0) {
        statement->queries &= ~depth_bit(statement);
        statement->depth--;
    } else if (IS_ANY(token, "select", "delete")) {
        statement->queries |= depth_bit(statement);
    }
    if (sql_token_is(token, "into"))
        statement->in_target = IS_ANY(statement->verb, "insert", "replace") && !statement->queries;
    else if (IS_ANY(token, ")", "values", "value", "select", "set", "with", "="))
        statement->in_target = false;
    if (statement->depth == 0 && IS_ANY(token, "set", "from", "where", "returning", "order"))
        statement->in_assignment = sql_token_is(token, "set");
    statement->before_previous = statement->previous;
    statement->previous = token;
}

static void append_space(GString *out)
{
    if (out->len > 0 && out->str[out->len - 1] != ' ')
        g_string_append_c(out, ' ');
}

char *sql_without_literals(const char *sql, enum ledger_label_format dialect)
{
    GString *out = g_string_new(NULL);
    struct statement statement = {dialect};
    size_t first_string = SIZE_MAX;
    for (struct sql_token token = sql_token_at(sql, dialect); token.type != TOKEN_END;
         token = sql_token_at(token.end, dialect)) {
        bool is_string = memchr(token.start, '\'', MIN(token.end - token.start, 2)) != NULL;
        if (is_string)
            first_string = MIN(first_string, out->len);
        if (token.unsure) {
            // If the last string is not closed, any of the quotes before it may be the odd one.
            if (is_string && !*token.end)
                g_string_truncate(out, first_string);
            g_string_append_c(out, '?');
            break;
        }
        if (token.type == TOKEN_BLANK) {
            append_space(out);
            continue;
        }
        if (starts_bare_values(&statement, token)) {
            append_space(out);
            g_string_append_c(out, '?');
            break;
        }
        if (is_harmless(&statement, token))
            g_string_append_len(out, token.start, token.end - token.start);
        else
            g_string_append_c(out, '?');
        advance(&statement, token);
    }
    return g_strchomp(g_string_free(out, false));
}
