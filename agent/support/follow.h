// The pairs of functions that --follow names, as in
//     item_alloc/item_free
//     pool_take(pool, size) / pool_give(pool, handle) in libpool.so
// Commas or lines part them, and # starts a comment.
#pragma once

#include "support/error.h"

// Arguments count from 1, and zero is none.
struct followed_function {
    char *name;
    unsigned handle;
    unsigned size;
    unsigned pool;
};

struct followed_pair {
    struct followed_function acquire;
    struct followed_function release;
    char *object; // How the name of the file that has them starts, or NULL for any.
};

// An array of struct followed_pair, or NULL.
GPtrArray *follow_parse(const char *text, GError **error);

// What the option's value stands for: the pairs in the file of that name, or else itself. The
// result is one line with no comments.
char *follow_expand(const char *value, GError **error);
