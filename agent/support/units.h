// Durations and sizes as people type them. Letter case and spaces around the number are ignored.
#pragma once

#include "support/error.h"

#include <stdint.h>

// Such as 10ms, 1.5s, 5m, 2h or 7d. A bare number counts in `bare_unit_us`; if that is zero, it
// is refused as ambiguous.
bool parse_duration(const char *text, int64_t bare_unit_us, int64_t *us, GError **error);

// Such as 4096, 512k, 100M, 1.5GB or 2GiB. Every multiple is a power of 1,024, as with -Xmx.
bool parse_size(const char *text, int64_t *bytes, GError **error);
