// The patterns of LeakSanitizer's suppressions, which --app takes too.
#pragma once

#include <stdbool.h>

// A pattern matches any part of a text. `*` stands for any text, a first `^` anchors the start and
// a last `$` the end. No other character is special. NULL and "" match nothing.
bool pattern_matches(const char *pattern, const char *text);

// `text` may be NULL, and `prefixes` ends with NULL.
bool starts_with_any(const char *text, const char *const *prefixes);
