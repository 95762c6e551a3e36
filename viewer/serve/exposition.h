// Prometheus's text format, in which all the samples of a family must stand together.
#pragma once

#include <glib.h>
#include <stdio.h>

struct family {
    const char *name;
    const char *help;
    GString *samples; // NULL until it has one.
};

// `labels` is what exposition_label has built. A negative value is unknown, and is left out.
void exposition_sample(struct family *family, const GString *labels, double value);

// Appends a label. Its value may be any valid UTF-8, and is cut if it is very long.
void exposition_label(GString *labels, const char *name, const char *value);

// Writes the family, if it has samples, and forgets them. A name that ends in _total is a counter.
void exposition_flush(struct family *family, FILE *out);
