// The recording's three blobs. Each is a run of items, and each item a run of zigzag LEB128
// numbers in the order of its fields, some as differences that are usually zero.
#pragma once

#include "ledger/kind.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// site.cohorts, oldest first. A cohort's span is the one that span.h gives for `birth` at the
// process's last tick; neighbours that have come to share a span may still be listed apart.
struct cohort {
    uint32_t birth;
    int64_t live;
    int64_t bytes;
};

// history.points, by rising site number. A site with no point in a row kept the `live`, `bytes`,
// `old` and `old_bytes` of its previous point throughout; before its first point it held nothing.
struct history_point {
    uint32_t site;
    int64_t live; // At the row's last tick.
    int64_t bytes;
    int64_t old;
    int64_t old_bytes;
    int64_t floor; // The least and the most at any of the row's ticks.
    int64_t floor_bytes;
    int64_t peak;
    int64_t peak_bytes;
    int64_t old_released; // How many were released in old age during the row's ticks.
};

// sample.kinds, for each kind that holds anything.
struct kind_total {
    int64_t live;
    int64_t bytes;
    int64_t eden;
    int64_t eden_bytes;
    int64_t old;
    int64_t old_bytes;
};

// Each packer replaces the contents of `blob`.
void cohorts_pack(GByteArray *blob, const struct cohort *cohorts, size_t count);
void history_points_pack(GByteArray *blob, const struct history_point *points, size_t count);
void kind_totals_pack(GByteArray *blob, const struct kind_total totals[KIND_COUNT]);

// Each unpacker replaces the contents of its output, and returns false for a damaged blob.
bool cohorts_unpack(const void *blob, size_t bytes, GArray *cohorts);
bool history_points_unpack(const void *blob, size_t bytes, GArray *points);
bool kind_totals_unpack(const void *blob, size_t bytes, struct kind_total totals[KIND_COUNT]);

// Unpacks the point at `next` and moves past it. On entry, `point` has the previous point's site,
// or zero for the first.
bool history_point_next(const uint8_t **next, const uint8_t *end, struct history_point *point);
