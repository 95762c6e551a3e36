// Brings a recording of an older format to the current one. A format only ever gains tables,
// indexes and columns, and a new column has a default, so the difference from schema.sql is all
// that is needed, unless a column must be derived from older data: upgrade.c has a table of those.
#pragma once

#include "schema/recording.h"

// Changes the file. Call it inside a transaction.
void upgrade_in_place(struct recording *recording);

// Leaves the file as it is, and adds what it lacks for this connection alone. So it serves in a
// read-only folder, and while an older recorder is writing.
void upgrade_for_reading(struct recording *recording);

// A reader calls this at the start of each transaction.
void upgrade_refresh(struct recording *recording);
