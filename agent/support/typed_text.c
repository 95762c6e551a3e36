#include "support/typed_text.h"

#include <string.h>

static char *decode(const char *bytes, size_t length)
{
    if (g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff"))
        return g_convert(bytes, (gssize)length, "UTF-8", "UTF-16", NULL, NULL, NULL);
    if (strlen(bytes) != length)
        return NULL;
    return g_utf8_make_valid(bytes, -1);
}

char **typed_text_lines(const char *text)
{
    g_autoptr(GString) clean = g_string_new(text);
    g_string_replace(clean, "\ufeff", "", 0);
    g_string_replace(clean, "\u00a0", " ", 0);
    g_string_replace(clean, "\r\n", "\n", 0);
    char **lines = g_strsplit_set(clean->str, "\r\n", -1);
    for (char **line = lines; *line; line++) {
        g_strstrip(g_strdelimit(*line, "\t", ' '));
        char *comment = **line == '#' ? *line : strstr(*line, " #");
        if (comment)
            *comment = '\0';
        g_strchomp(*line);
    }
    return lines;
}

char **typed_file_lines(const char *path, const char *what, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t length = 0;
    if (!g_file_get_contents(path, &bytes, &length, error)) {
        g_prefix_error(error, "cannot read %s: ", what);
        return NULL;
    }
    g_autofree char *text = decode(bytes, length);
    if (!text)
        g_set_error(error, TENURE_ERROR, 0, "%s is not a text file of %s", path, what);
    return text ? typed_text_lines(text) : NULL;
}
