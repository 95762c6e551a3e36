// Pairs up the sites of the two sides.
#pragma once

#include "commands/diff/changes.h"

struct matcher;

struct matcher *matcher_new(void);
void matcher_add(struct matcher *matcher, enum side_name side, const struct site *site,
                 const struct finding *finding);

// Frees the matcher. Returns struct change, with all but their types filled in.
GPtrArray *matcher_finish(struct matcher *matcher);

void holding_add(struct holding *sum, const struct holding *part);
