#pragma once

#include <glib.h>

// An option for each setting. Parsing one checks its value and sets its TENURE_* variable.
const GOptionEntry *run_options(void);

// The same for another command, without the options named in `unwanted`, which ends with NULL.
const GOptionEntry *run_options_except(const char *const *unwanted);
