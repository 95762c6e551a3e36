#pragma once

#include <glib.h>
#include <stdbool.h>

// Puts `library` first in this process's LD_PRELOAD, for its children.
bool preload_first(const char *library, GError **error);
