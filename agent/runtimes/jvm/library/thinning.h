// A sample's stack costs far more than the sample, and nearly all samples are garbage. So where an
// allocation's samples keep dying young, only some are kept, and each stands for more.
#pragma once

#include "runtimes/jvm/library/jvm.h"

// Numbers the calling thread's allocation by its innermost few frames. Several may share a number.
// Zero is for those that have none, and are all kept.
unsigned thinning_origin(JNIEnv *env);

// How many samples this one is to stand for, or zero to drop it.
unsigned thinning_weigh(unsigned number);

// Once a collection has tested the sample. Calls must not overlap.
void thinning_note(unsigned number, bool survived);
