#include "preload/handles/labels.h"

#include <string.h>

void labels_append(struct label_text *label, const char *text, size_t limit)
{
    for (size_t i = 0; text && i < limit && text[i] && label->bytes < sizeof label->text; i++)
        label->text[label->bytes++] = text[i];
}

void labels_narrow(struct label_text *label, const char16_t *text, size_t limit)
{
    size_t i = 0;
    for (; text && i < limit && i < sizeof label->text && text[i]; i++)
        label->text[i] = (char)(text[i] < 0x80 ? text[i] : '_');
    label->bytes = i;
}

bool labels_is_plain(const char *text, size_t limit, const char *signs)
{
    for (size_t i = 0; i < limit && text[i]; i++) {
        unsigned char c = (unsigned char)text[i];
        bool in_word =
            c >= 0x80 || (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
        if (!in_word && !strchr("_-.,:/[] ", c) && !strchr(signs, c))
            return false;
    }
    return true;
}

void labels_name_database(struct label_text *label, const char *product, const char *host,
                          const char *port, const char *database)
{
    const char *const parts[][2] = {{" ", host}, {":", port}, {host ? "/" : " ", database}};
    label->bytes = 0;
    labels_append(label, product, SIZE_MAX);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i][1] && !labels_is_plain(parts[i][1], SIZE_MAX, ""))
            return;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i][1] && *parts[i][1]) {
            labels_append(label, parts[i][0], SIZE_MAX);
            labels_append(label, parts[i][1], SIZE_MAX);
        }
    }
}
