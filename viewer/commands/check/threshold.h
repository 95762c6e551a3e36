// Amounts by kind, as --allow and --max give them.
#pragma once

#include "ledger/kind.h"

#include <glib.h>
#include <stdint.h>

struct threshold {
    bool given;
    bool in_bytes;
    int64_t amount;
};

// `texts` may be NULL. Each is KIND=AMOUNT, or several with commas between.
bool thresholds_parse(struct threshold thresholds[KIND_COUNT], char **texts, GError **error);

// False for a threshold that was not given.
bool threshold_admits(const struct threshold *threshold, int64_t live, int64_t bytes);
