#include "model/pattern.h"

#include <glib.h>
#include <string.h>

bool pattern_matches(const char *pattern, const char *text)
{
    if (!text || !*text)
        return false;
    bool anchored = *pattern == '^';
    for (pattern += anchored; *pattern; anchored = false) {
        size_t length = strcspn(pattern, "*");
        size_t left = strlen(text);
        if (!pattern[length] && pattern[length - 1] == '$') {
            length--;
            return left >= length && (!anchored || left == length) &&
                   memcmp(text + left - length, pattern, length) == 0;
        }
        const char *found = memmem(text, left, pattern, length);
        if (!found || (anchored && found != text))
            return false;
        text = found + length;
        pattern += length + (pattern[length] == '*');
    }
    return true;
}

bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (text && *prefixes && (**prefixes != *text || !g_str_has_prefix(text, *prefixes)))
        prefixes++;
    return text && *prefixes;
}
