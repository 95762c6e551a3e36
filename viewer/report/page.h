// Lines of text for a person: made safe, wrapped to the terminal, and coloured if it has colour.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_ALARM, STYLE_CAUTION, STYLE_GOOD };

struct page {
    FILE *out;
    int columns; // Zero if it is not a terminal: then lines stay whole, for grep and for mail.
    bool colour;
};

struct page page_on(FILE *out);

// A paragraph, wrapped at spaces.
void page_say(const struct page *page, int indent, enum style style, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

// One line, cut to fit.
void page_line(const struct page *page, int indent, enum style style, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

// How many columns a line has for text after `indent`.
int page_room(const struct page *page, int indent);

void page_gap(const struct page *page);
