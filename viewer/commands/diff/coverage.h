// What the later side saw of each program, and so whether a site's absence from it proves a fix.
#pragma once

#include "commands/diff/changes.h"

typedef struct coverage Coverage;

Coverage *coverage_new(void);
void coverage_free(Coverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coverage, coverage_free)

// Needs the process's sites to be loaded.
void coverage_add(Coverage *coverage, enum side_name side, const struct process *process);

// Call it once, after the last process and before the first doubt.
void coverage_finish(Coverage *coverage, const GPtrArray *changes);

// Why the later side cannot show that this site is fixed, as a constant text; NULL if it can.
const char *coverage_doubt(const Coverage *coverage, const struct change *change);
