// Splits the SQL of labels into tokens, for the agent and the recorder. It allocates nothing and
// ignores the locale.
//
// How a server reads a text may depend on what is not known here: its make, its modes and the
// client's encoding. A token that could end elsewhere is marked as unsure. From there on, any word
// may be the inside of a literal.
#pragma once

#include "ledger/ledger.h"

#include <stdbool.h>

enum sql_token_type {
    TOKEN_END,
    TOKEN_BLANK, // White space or a comment.
    TOKEN_WORD,  // A keyword, a name or a parameter.
    TOKEN_QUOTED_NAME,
    TOKEN_NAME_OR_STRING, // In double quotes, where the text alone does not say which.
    TOKEN_LITERAL,
    TOKEN_SIGN, // One character.
};

struct sql_token {
    enum sql_token_type type;
    const char *start;
    const char *end; // If it is unsure, the likeliest.
    bool unsure;
};

// `text` is terminated, and may have been cut short. `dialect` is LABEL_SQL or one of its variants.
struct sql_token sql_token_at(const char *text, enum ledger_label_format dialect);

// Likewise, but passes over blanks. It is unsure if any of them was.
struct sql_token sql_token_after_blanks(const char *text, enum ledger_label_format dialect);

// Whether it is this word or sign, which is given in lower case.
bool sql_token_is(struct sql_token token, const char *word);

static inline char sql_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}
