// A site's running balances by birth span. One may be negative for a while: a release can be read
// before its acquisition, and a kill can fall between a count and its bytes.
#pragma once

#include "schema/packing.h"

struct balances {
    struct cohort *items; // Oldest first.
    uint32_t count;
    uint32_t rounded_at; // The tick as of which births were last rounded to their spans.
};

void balances_add(struct balances *balances, struct cohort change, uint32_t now);

// Replaces `cohorts` with the balances, each shortfall made up from its neighbours. Every cohort
// then holds something, and the totals are the same unless they were negative themselves.
void balances_settle(struct balances *balances, GArray *cohorts);
