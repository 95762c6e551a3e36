// Generational ZGC takes weak references for strong ones until a major collection, so each sample
// is kept until then, with all that it refers to. So only objects that refer to nothing are
// sampled, and a stack whose samples turn out to be garbage gets ever fewer.
#pragma once

#include "runtimes/jvm/library/jvm.h"

// Whether its instances refer to no other object.
bool rationing_admits_class(JNIEnv *env, jclass class, const char *name);

// How many samples this one is to stand for, or zero to drop it.
double rationing_weigh(const struct runtime_stack *stack, uint64_t bytes);

void rationing_note_survivor(const struct runtime_stack *stack, uint64_t bytes);

// A major collection has freed the samples that were garbage.
void rationing_renew(void);
