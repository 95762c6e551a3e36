// A plan in the making. Patches come in groups, of which all are made or none.
#pragma once

#include "ledger/plan.h"
#include "planner/object.h"
#include "support/error.h"

struct draft {
    const struct object *object;
    const struct plan_query *query;
    struct plan *plan;
};

struct wish {
    struct function *function;
    const char *name;
    uint16_t hook; // Or PLAN_NO_HOOK, and then `probe` is set.
    struct plan_probe probe;
};

// Adds a patch for each struct wish, or adds none and says why.
bool draft_patch(const struct draft *draft, const GArray *wishes, GError **error);

// Names something that the patches are for.
void draft_add_subject(const struct draft *draft, const char *subject);

void draft_warn(const struct draft *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);
