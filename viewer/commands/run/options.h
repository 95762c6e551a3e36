#pragma once

#include <glib.h>

// An option for each setting. Parsing one checks its value and sets its TENURE_* variable.
const GOptionEntry *run_options(void);
