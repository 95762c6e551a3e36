// What the files that read and match suppressions share.
#pragma once

#include "model/private.h"

// How a scan found a site's blocks. Bits, as Valgrind's match-leak-kinds lists several.
enum loss { LOSS_NONE = 1, LOSS_DIRECT = 2, LOSS_INDIRECT = 4 };

// One frame line of a Valgrind rule.
struct step {
    enum { STEP_ANY_FRAMES, STEP_FUNCTION, STEP_MODULE, STEP_SOURCE } type;
    GPatternSpec *pattern;
    int line; // Zero for any.
};

// valgrind_rule.c
// Reads the rule whose "{" is `lines[*index]`, and leaves `index` at its "}". `rule` is left
// without steps if it is not about leaks.
bool valgrind_rule_read(char **lines, int *index, struct suppression *rule, GError **error);
bool valgrind_rule_matches(const struct suppression *rule, const struct site *site,
                           const struct stack *stack);
