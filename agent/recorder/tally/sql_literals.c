// A lexer that knows just enough of SQLite, PostgreSQL and MySQL to find every literal. Where the
// dialects disagree, it hides more rather than less.
#include "recorder/tally/labels.h"

#include <glib.h>
#include <string.h>

static bool in_word(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

// Each skip function returns what follows the token, or the end if that is missing.
static const char *skip_past(const char *text, const char *closing)
{
    const char *found = strstr(text, closing);
    return found ? found + strlen(closing) : strchr(text, '\0');
}

static const char *skip_quoted(const char *text, bool backslash_escapes)
{
    char quote = *text++;
    while (*text) {
        if ((backslash_escapes && *text == '\\' && text[1]) || (*text == quote && text[1] == quote))
            text += 2;
        else if (*text++ == quote)
            break;
    }
    return text;
}

static const char *skip_word(const char *text)
{
    while (in_word(*text))
        text++;
    return text;
}

static const char *skip_number(const char *text)
{
    for (text++;; text++) {
        bool exponent_sign = (*text == '-' || *text == '+') && g_ascii_tolower(text[-1]) == 'e' &&
                             g_ascii_isdigit(text[1]);
        if (!in_word(*text) && *text != '.' && !exponent_sign)
            return text;
    }
}

// PostgreSQL's $tag$...$tag$. Returns `text` if it is something else, such as $1 or $name.
static const char *skip_dollar_quoted(const char *text)
{
    const char *end = text + 1;
    while (in_word(*end) && *end != '$')
        end++;
    if (*end != '$' || g_ascii_isdigit(text[1]))
        return text;
    g_autofree char *tag = g_strndup(text, end + 1 - text);
    return skip_past(end + 1, tag);
}

static const char *skip_blank(const char *text, bool mysql)
{
    if (g_ascii_isspace(*text))
        return text + 1;
    if (text[0] == '/' && text[1] == '*')
        return skip_past(text + 2, "*/");
    // MySQL reads 1--2 as a subtraction.
    bool dashes = text[0] == '-' && text[1] == '-' && (!mysql || (unsigned char)text[2] <= ' ');
    return dashes || (mysql && *text == '#') ? skip_past(text, "\n") : text;
}

// SQLite reads a "double-quoted" word as a string if no column has that name, so one that stands
// where a value is expected counts as a literal, unless it qualifies another name.
static bool is_quoted_value(const char *text, const GString *before, bool in_values)
{
    static const char *const leads[] = {"=", "<", ">", "||", " like", " glob", " match", " key"};
    if (*skip_quoted(text, false) == '.')
        return false;
    size_t length = before->len - (before->len && before->str[before->len - 1] == ' ');
    for (size_t i = 0; i < G_N_ELEMENTS(leads); i++) {
        size_t bytes = strlen(leads[i]);
        if (length >= bytes && !g_ascii_strncasecmp(before->str + length - bytes, leads[i], bytes))
            return true;
    }
    return in_values && length > 0 && strchr("(,", before->str[length - 1]);
}

static const char *skip_literal(const char *text, bool mysql)
{
    if (*text == '\'' || (mysql && *text == '"'))
        return skip_quoted(text, mysql);
    if (strchr("bBeEnNxX", *text) && text[1] == '\'')
        return skip_quoted(text + 1, mysql || g_ascii_tolower(*text) == 'e');
    if (g_ascii_isdigit(*text) || (*text == '.' && g_ascii_isdigit(text[1])))
        return skip_number(text);
    return *text == '$' && !mysql ? skip_dollar_quoted(text) : text;
}

static bool is_word(const char *text, const char *end, const char *word)
{
    return (size_t)(end - text) == strlen(word) && !g_ascii_strncasecmp(text, word, end - text);
}

static const char *skip_other(const char *text)
{
    if (*text == '"' || *text == '`')
        return skip_quoted(text, false);
    // The digits of ?1 and :1 are no literal.
    return in_word(*text) || *text == '?' || *text == ':' ? skip_word(text + 1) : text + 1;
}

// Oracle's IDENTIFIED BY and SQLCipher's PRAGMA key take a secret that needs no quotes.
static bool precedes_bare_secret(const char *word, const char *end, const GString *so_far)
{
    return is_word(word, end, "identified") ||
           (end - word >= 3 && is_word(end - 3, end, "key") &&
            !g_ascii_strncasecmp(so_far->str, "pragma ", strlen("pragma ")));
}

char *sql_without_literals(const char *sql, bool mysql)
{
    GString *out = g_string_new(NULL);
    bool in_values = false;
    for (const char *end = NULL; *sql; sql = end) {
        if ((end = skip_blank(sql, mysql)) != sql) {
            if (out->len > 0 && out->str[out->len - 1] != ' ')
                g_string_append_c(out, ' ');
        } else if ((end = skip_literal(sql, mysql)) != sql) {
            g_string_append_c(out, '?');
        } else if (*sql == '"' && is_quoted_value(sql, out, in_values)) {
            end = skip_quoted(sql, false);
            g_string_append_c(out, '?');
        } else {
            end = skip_other(sql);
            if (is_word(sql, end, "values") || is_word(sql, end, "in"))
                in_values = true;
            else if (is_word(sql, end, "select") || is_word(sql, end, "on") ||
                     is_word(sql, end, "returning") || is_word(sql, end, "by"))
                in_values = false;
            g_string_append_len(out, sql, end - sql);
            if (precedes_bare_secret(sql, end, out))
                return g_string_free(g_string_append(out, " ?"), false);
        }
    }
    return g_strchomp(g_string_free(out, false));
}
