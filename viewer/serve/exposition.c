#include "serve/exposition.h"

enum { MAX_VALUE_CHARACTERS = 200 };

void exposition_sample(struct family *family, const GString *labels, double value)
{
    if (!(value >= 0))
        return;
    if (!family->samples)
        family->samples = g_string_new(NULL);
    g_string_append(family->samples, family->name);
    if (labels->len)
        g_string_append_printf(family->samples, "{%s}", labels->str);
    g_string_append_printf(family->samples, " %.15g\n", value);
}

void exposition_label(GString *labels, const char *name, const char *value)
{
    g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "", name);
    for (int i = 0; *value && i < MAX_VALUE_CHARACTERS; i++, value = g_utf8_next_char(value)) {
        gunichar character = g_utf8_get_char(value);
        if (character == '"' || character == '\\')
            g_string_append_c(labels, '\\');
        g_string_append_unichar(labels, g_unichar_iscntrl(character) ? '?' : character);
    }
    g_string_append_c(labels, '"');
}

void exposition_flush(struct family *family, FILE *out)
{
    if (!family->samples)
        return;
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n%s", family->name, family->help, family->name,
            g_str_has_suffix(family->name, "_total") ? "counter" : "gauge", family->samples->str);
    g_string_free(g_steal_pointer(&family->samples), TRUE);
}
