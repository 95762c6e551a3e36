// Whoever made a file can read and change what is written to it, and whoever made a link chooses
// which file that is. In a shared folder, that may be anyone.
#pragma once

#include "support/error.h"

// Fails if `path` is, or is reached through a link that is, the work of another user than this one
// or root. A file that does not exist passes. Links to folders count only in shared folders.
bool ownership_check(const char *path, GError **error);
