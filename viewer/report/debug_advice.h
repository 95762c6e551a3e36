// How to get the line numbers that a frame lacks.
#pragma once

#include "model/model.h"

// A sentence for g_free. NULL if the frame has lines, or is not the reader's to mend.
char *debug_advice(const struct frame *frame);
