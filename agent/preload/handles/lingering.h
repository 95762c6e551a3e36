// A handle that is closed, but released only with the last of its dependants. It uses the `state`
// of both, and costs a handle that depends on none nothing.
#pragma once

#include "preload/handles/track.h"

// Does nothing unless both are followed, and `parent` is not closed.
void lingering_depend(const void *dependant, const void *parent);

// Whether it is followed and not closed.
bool lingering_is_open(const void *parent);

void lingering_close(const void *parent);

// In place of track_release, for a handle that may be a dependant.
void lingering_release(const void *dependant);
