#include "ledger/sql_tokens.h"

#include <string.h>

// In Shift JIS, GBK and Big5, each of these may be the second byte of a character.
#define SECOND_BYTES "@[\\]^`{|}~"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_high(char c)
{
    return (unsigned char)c >= 0x80;
}

static bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool starts_word(char c)
{
    return (sql_lower(c) >= 'a' && sql_lower(c) <= 'z') || c == '_' || is_high(c);
}

static const char *skip_word(const char *text, bool dollars)
{
    while (starts_word(*text) || is_digit(*text) || (dollars && *text == '$'))
        text++;
    return text;
}

static const char *skip_digits(const char *text)
{
    while (is_digit(*text))
        text++;
    return text;
}

static struct sql_token sure(enum sql_token_type type, const char *start, const char *end)
{
    return (struct sql_token){type, start, end};
}

// An `end` of NULL is one that was not found.
static struct sql_token unless(bool unsure, enum sql_token_type type, const char *start,
                               const char *end)
{
    return (struct sql_token){type, start, end ? end : strchr(start, '\0'), unsure || !end};
}

// Whether a server that took this stretch for SQL could find a string or a comment in it.
static bool could_open_anything(const char *text, const char *end)
{
    for (; text < end; text++)
        if (is_among(*text, "'\"`[\\#$") || (text[0] == '-' && text[1] == '-') ||
            (text[0] == '/' && is_among(text[1], "*/")))
            return true;
    return false;
}

// These two return what follows the closing mark, or NULL.
static const char *skip_quoted(const char *text, bool backslash_escapes)
{
    for (char quote = *text++; *text;) {
        if ((backslash_escapes && *text == '\\' && text[1]) || (*text == quote && text[1] == quote))
            text += 2;
        else if (*text++ == quote)
            return text;
    }
    return NULL;
}

static const char *skip_comment(const char *text, bool nests)
{
    size_t depth = 1;
    for (text += 2; *text && depth;) {
        bool opens = nests && text[0] == '/' && text[1] == '*';
        bool closes = text[0] == '*' && text[1] == '/';
        depth = depth + opens - closes;
        text += opens || closes ? 2 : 1;
    }
    return depth ? NULL : text;
}

static struct sql_token block_comment(const char *text, enum ledger_label_format dialect)
{
    const char *end = skip_comment(text, dialect == LABEL_SQL_POSTGRESQL);
    if (!end || dialect == LABEL_SQL_POSTGRESQL || dialect == LABEL_SQL_SQLITE)
        return unless(false, TOKEN_BLANK, text, end);
    // MySQL and MariaDB read the inside of these as SQL.
    bool is_read = is_among(text[2], "!+") || (text[2] == 'M' && text[3] == '!');
    bool nests = memmem(text + 2, (size_t)(end - text - 3), "/*", 2) != NULL;
    return unless(nests || (is_read && could_open_anything(text + 2, end - 2)), TOKEN_BLANK, text,
                  end);
}

static struct sql_token line_comment(const char *text, enum ledger_label_format dialect)
{
    const char *end = text + strcspn(text, dialect == LABEL_SQL_POSTGRESQL ? "\r\n" : "\n");
    const char *first_break = text + strcspn(text, "\r\n");
    bool is_universal = *text == '-' && (unsigned char)text[2] <= ' ' && end - first_break <= 1;
    return unless(dialect == LABEL_SQL && !is_universal, TOKEN_BLANK, text, end);
}

static bool starts_line_comment(const char *text, enum ledger_label_format dialect)
{
    if (text[0] == '-' && text[1] == '-') // MySQL reads 1--2 as a subtraction.
        return dialect != LABEL_SQL_MYSQL || (unsigned char)text[2] <= ' ' || text[2] == 0x7f;
    if (text[0] == '#')
        return dialect == LABEL_SQL_MYSQL || dialect == LABEL_SQL;
    return text[0] == '/' && text[1] == '/' && dialect == LABEL_SQL;
}

// Except in SQLite, a mode says whether backslashes escape. Mostly that does not move the end.
static struct sql_token string(enum sql_token_type type, const char *start, const char *quote,
                               enum ledger_label_format dialect)
{
    bool always_escapes = dialect == LABEL_SQL_POSTGRESQL && sql_lower(*start) == 'e';
    bool escapes = always_escapes || dialect == LABEL_SQL_MYSQL;
    const char *end = skip_quoted(quote, escapes);
    // A word right after it betrays a quote that the program forgot to escape.
    bool unsure = end && skip_word(end, false) != end;
    if (end && dialect != LABEL_SQL_SQLITE && memchr(quote, '\\', (size_t)(end - quote))) {
        unsure |= !always_escapes && skip_quoted(quote, !escapes) != end;
        for (const char *at = quote; at < end; at++)
            unsure |= is_high(at[0]) && at[1] == '\\';
    }
    return unless(unsure, type, start, end);
}

// Whether the byte before `end` completes a character of UTF-8, and so starts none of two bytes.
static bool ends_character(const char *start, const char *end)
{
    size_t trailing = 0;
    for (; end > start && (end[-1] & 0xc0) == 0x80; end--)
        trailing++;
    unsigned char first = end > start ? (unsigned char)end[-1] : 0;
    return trailing == (first < 0x80 ? 0 : first < 0xe0 ? 1 : first < 0xf0 ? 2 : 3);
}

// Unless `is_certain`, the server may know no such quotes, or take one for a second byte. Then
// what lies between two names would pass for a name.
static struct sql_token quoted_name(const char *text, const char *end, bool is_certain)
{
    bool unsure = end && !is_certain &&
                  (could_open_anything(text + 1, end - 1) || !ends_character(text, end - 1) ||
                   skip_word(text + 1, false) == text + 1);
    return unless(unsure, TOKEN_QUOTED_NAME, text, end);
}

// It may start a name or a subscript.
static struct sql_token bracket(const char *text, enum ledger_label_format dialect)
{
    if (dialect == LABEL_SQL_POSTGRESQL)
        return sure(TOKEN_SIGN, text, text + 1);
    const char *closing = strchr(text, ']');
    struct sql_token name = quoted_name(text, closing ? closing + 1 : NULL, false);
    if (dialect == LABEL_SQL_SQLITE)
        return name;
    return unless(closing != text + 1 && (name.unsure || name.end[0] == ']'), TOKEN_SIGN, text,
                  text + 1);
}

static struct sql_token dollar(const char *text, enum ledger_label_format dialect)
{
    if (is_digit(text[1]))
        return sure(TOKEN_WORD, text, skip_digits(text + 1));
    const char *tag_end = skip_word(text + 1, false);
    if (*tag_end != '$')
        return unless(true, TOKEN_SIGN, text, text + 1);
    size_t tag_bytes = (size_t)(tag_end + 1 - text);
    const char *closing = strchr(tag_end + 1, '$');
    while (closing && strncmp(closing, text, tag_bytes) != 0)
        closing = strchr(closing + 1, '$');
    return unless(dialect != LABEL_SQL_POSTGRESQL, TOKEN_LITERAL, text,
                  closing ? closing + tag_bytes : NULL);
}

static struct sql_token number(const char *text)
{
    const char *end = text;
    do
        end = skip_word(end + 1, false);
    while (*end == '.' || (is_among(*end, "+-") && sql_lower(end[-1]) == 'e' && is_digit(end[1])));
    return unless(is_among(*end, "'$") || is_high(end[-1]), TOKEN_LITERAL, text, end);
}

static struct sql_token word(const char *text, enum ledger_label_format dialect)
{
    if (is_among(*text, "bBeEnNxX") && text[1] == '\'')
        return string(TOKEN_LITERAL, text, text + 1, dialect);
    const char *end = skip_word(text, true);
    bool is_split = dialect != LABEL_SQL_SQLITE && is_high(end[-1]) && is_among(*end, SECOND_BYTES);
    // Oracle's q'[...]' ends at no quote.
    bool opens_string = dialect == LABEL_SQL && *end == '\'' && sql_lower(end[-1]) == 'q';
    return unless(is_split || opens_string, TOKEN_WORD, text, end);
}

// A name may go on with anything in brackets, as Tcl's do.
static struct sql_token sqlite_parameter(const char *text)
{
    const char *end = *text == '?' ? skip_digits(text + 1) : skip_word(text + 1, true);
    return unless(*text != '?' && *end == '(', TOKEN_WORD, text, end);
}

struct sql_token sql_token_at(const char *text, enum ledger_label_format dialect)
{
    if (!*text)
        return sure(TOKEN_END, text, text);
    if ((unsigned char)*text <= ' ')
        return sure(TOKEN_BLANK, text, text + 1);
    if (starts_word(*text))
        return word(text, dialect);
    if (is_digit(*text) || (*text == '.' && is_digit(text[1])))
        return number(text);
    if (text[0] == '/' && text[1] == '*')
        return block_comment(text, dialect);
    if (starts_line_comment(text, dialect))
        return line_comment(text, dialect);
    if (dialect == LABEL_SQL_SQLITE && is_among(*text, "?:@#$"))
        return sqlite_parameter(text);
    switch (*text) {
    case '\'':
        return string(TOKEN_LITERAL, text, text, dialect);
    case '"':
        if (dialect == LABEL_SQL_POSTGRESQL)
            return quoted_name(text, skip_quoted(text, false), true);
        return string(dialect == LABEL_SQL_MYSQL ? TOKEN_LITERAL : TOKEN_NAME_OR_STRING, text, text,
                      dialect);
    case '`':
        if (dialect == LABEL_SQL_POSTGRESQL)
            return sure(TOKEN_SIGN, text, text + 1);
        return quoted_name(text, skip_quoted(text, false), dialect == LABEL_SQL_SQLITE);
    case '[':
        return bracket(text, dialect);
    case '$':
        return dollar(text, dialect);
    default:
        return unless(*text == '\\', TOKEN_SIGN, text, text + 1);
    }
}

struct sql_token sql_token_after_blanks(const char *text, enum ledger_label_format dialect)
{
    bool unsure = false;
    struct sql_token token = sql_token_at(text, dialect);
    for (; token.type == TOKEN_BLANK; token = sql_token_at(token.end, dialect))
        unsure |= token.unsure;
    token.unsure |= unsure;
    return token;
}

bool sql_token_is(struct sql_token token, const char *word)
{
    for (; token.start < token.end && sql_lower(*token.start) == *word; word++)
        token.start++;
    return token.start == token.end && !*word;
}
