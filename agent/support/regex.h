// Regular expressions that are part of the source.
#pragma once

#include <glib.h>

// Compiled once, for any thread. It matches bytes, so a text need not be UTF-8.
const GRegex *regex_of(const char *pattern);

static inline gboolean regex_matches(const char *pattern, const char *text)
{
    return g_regex_match(regex_of(pattern), text, 0, NULL);
}
