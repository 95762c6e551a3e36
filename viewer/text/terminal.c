#include "text/terminal.h"

#include <glib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool is_unsafe(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *terminal_safe(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    GString *safe = g_string_new(NULL);
    for (const char *next = valid; *next;) {
        if (strchr("\t\r\n", *next)) {
            next += strspn(next, " \t\r\n");
            g_string_append_c(safe, ' ');
            continue;
        }
        gunichar character = g_utf8_get_char(next);
        if (is_unsafe(character))
            g_string_append_printf(safe, character < 0x80 ? "\\x%02x" : "\\u%04x", character);
        else
            g_string_append_unichar(safe, character);
        next = g_utf8_next_char(next);
    }
    return g_string_free(safe, false);
}

static int character_columns(const char *text)
{
    gunichar character = g_utf8_get_char(text);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

int terminal_text_columns(const char *text)
{
    int columns = 0;
    for (; *text; text = g_utf8_next_char(text))
        columns += character_columns(text);
    return columns;
}

char *terminal_fit(const char *text, int columns)
{
    g_autofree char *safe = terminal_safe(text);
    if (terminal_text_columns(safe) <= columns)
        return g_steal_pointer(&safe);
    int dots = CLAMP(columns, 0, 3);
    char *end = safe;
    for (int left = columns - dots; *end && (left -= character_columns(end)) >= 0;)
        end = g_utf8_next_char(end);
    return g_strdup_printf("%.*s%.*s", (int)(end - safe), safe, dots, "...");
}

int terminal_columns(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

bool terminal_has_colour(FILE *stream)
{
    const char *no_colour = g_getenv("NO_COLOR");
    const char *term = g_getenv("TERM");
    return isatty(fileno(stream)) && !(no_colour && *no_colour) && term &&
           !g_str_equal(term, "dumb");
}
