// Writing names into a recording.
#pragma once

#include "recorder/symbols/symbol_file.h"
#include "schema/recording.h"

// `symbols` holds struct symbol.
void naming_store(struct recording *recording, int64_t frame, const GArray *symbols);

// Looks up every stored frame of a module again, and keeps whichever names say more. Returns how
// many frames gained something.
unsigned naming_improve_module(struct recording *recording, int64_t module,
                               struct symbol_file *file);
