// Builds short labels on the stack.
#pragma once

#include "preload/handles/track.h"

#include <uchar.h>

struct label_text {
    size_t bytes;
    char text[384];
};

static inline struct label labels_of(const struct label_text *label)
{
    return (struct label){LABEL_TEXT, label->text, label->bytes};
}

// Appends at most `limit` bytes of `text`, which may be NULL, and no more than fit.
void labels_append(struct label_text *label, const char *text, size_t limit);

// Replaces the label with at most `limit` characters of UTF-16, keeping the ASCII.
void labels_narrow(struct label_text *label, const char16_t *text, size_t limit);

// Whether it has only the characters of hosts, paths and names, and `signs`. Any other text may be
// a connection string, which may hold a password.
bool labels_is_plain(const char *text, size_t limit, const char *signs);

// Replaces it with "PRODUCT HOST:PORT/DATABASE", less what is NULL or empty. Unless every part is
// plain, only the product is left.
void labels_name_database(struct label_text *label, const char *product, const char *host,
                          const char *port, const char *database);
