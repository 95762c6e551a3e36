// Text that people have typed, and editors have saved.
#pragma once

#include "support/error.h"

// Editors and web pages leave byte order marks and no-break spaces where nobody can see them.
// The lines come without those, comments and margins. `text` is UTF-8.
char **typed_text_lines(const char *text);

// The same for a file of `what`, in UTF-8 or UTF-16. Or NULL.
char **typed_file_lines(const char *path, const char *what, GError **error);
