#include "actor.h"

const struct behaviour held_out_behaviours[] = {{0}};
