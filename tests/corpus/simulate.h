// Plays an actor against a model of the recorder, with no clock and no agent, so that thousands of
// histories can be judged in seconds.
#pragma once

#include "actor.h"
#include "judge/growth.h"

// With `tidy`, the actor releases what it holds and exits; otherwise it is still running.
struct growth simulate(struct actor *actor, bool tidy);
