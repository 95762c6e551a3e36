#include "report/page.h"

#include "text/terminal.h"

enum { WIDEST_PARAGRAPH = 100, LONGEST_LINE = 240, LEAST_ROOM = 20 };

struct page page_on(FILE *out)
{
    return (struct page){out, terminal_columns(out), terminal_has_colour(out)};
}

int page_room(const struct page *page, int indent)
{
    return MAX(LEAST_ROOM, (page->columns ? page->columns : LONGEST_LINE) - indent);
}

static void put(const struct page *page, int indent, enum style style, const char *safe)
{
    static const char *const codes[] = {"", "1", "2", "1;31", "1;33", "1;32"};
    if (page->colour && style != STYLE_PLAIN)
        fprintf(page->out, "%*s\033[%sm%s\033[0m\n", indent, "", codes[style], safe);
    else
        fprintf(page->out, "%*s%s\n", indent, "", safe);
}

void page_say(const struct page *page, int indent, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = terminal_safe(text);
    int room = page->columns ? MIN(page_room(page, indent), WIDEST_PARAGRAPH - indent) : INT_MAX;
    g_auto(GStrv) words = g_strsplit(safe, " ", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    int used = 0;
    for (char **word = words; *word; word++) {
        int columns = terminal_text_columns(*word);
        if (used > 0 && used + 1 + columns > room) {
            put(page, indent, style, line->str);
            g_string_truncate(line, 0);
            used = 0;
        }
        g_string_append_printf(line, "%s%s", used ? " " : "", *word);
        used += columns + (used > 0);
    }
    put(page, indent, style, line->str);
}

void page_line(const struct page *page, int indent, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *fitted = terminal_fit(text, page_room(page, indent));
    put(page, indent, style, g_strchomp(fitted));
}

void page_gap(const struct page *page)
{
    fputc('\n', page->out);
}
