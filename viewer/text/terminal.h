// Text on a terminal. Commands, paths, SQL and names come from the monitored program, and must
// pass through terminal_safe or terminal_fit before they are printed.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// A copy, for g_free, that is valid UTF-8 on one line and cannot steer a terminal: each run of
// tabs and line ends, with the indentation after it, becomes a space, and other control and
// formatting characters become escapes such as \x1b. NULL gives an empty string.
char *terminal_safe(const char *text);

// The same, cut with "..." to at most `columns` columns.
char *terminal_fit(const char *text, int columns);

// How many columns safe text takes.
int terminal_text_columns(const char *text);

// The terminal's width, or 0 if `stream` is not one.
int terminal_columns(FILE *stream);

// Whether `stream` is a terminal that shows colour, and NO_COLOR is not set.
bool terminal_has_colour(FILE *stream);
