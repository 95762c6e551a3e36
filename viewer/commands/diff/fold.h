// Sums the sites of each finding into one change, so that a diff lists what a report does.
#pragma once

#include "commands/diff/changes.h"

// Of struct change, in the same order as a comparison's. They borrow from it.
GArray *changes_fold(const GPtrArray *changes);
