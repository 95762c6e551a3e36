// The recordings that top's arguments stand for. Those of a directory come, go and are replaced.
#pragma once

#include "model/model.h"

struct listing {
    const char *const *arguments;
    GPtrArray *resolved; // For each argument, an array of struct target.
    uint64_t digest;     // Changes when the files do.
};

bool listing_open(struct listing *listing, const char *const *arguments, GError **error);

// Reads the directories again. A pid stays with the recording in which it was first found.
bool listing_update(struct listing *listing, GError **error);

struct model *listing_model(const struct listing *listing, GError **error);
