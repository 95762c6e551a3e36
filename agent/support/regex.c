#include "support/regex.h"

// Two threads may both compile a pattern, and then neither copy is freed.
const GRegex *regex_of(const char *pattern)
{
    static GData *compiled;
    GRegex *regex = g_datalist_get_data(&compiled, pattern);
    if (!regex) {
        regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        g_datalist_set_data(&compiled, pattern, regex);
    }
    return regex;
}
