// Fields by the numbers that a heap walk gives them: those of a class's interfaces come first, then
// those of its superclasses from Object down, then its own.
#pragma once

#include "runtimes/jvm/library/jvm.h"

// The first of that name, or -1.
int32_t fields_find(JNIEnv *env, jclass class, const char *name);

// Returns a local reference to the class that declares it, or NULL.
jclass fields_name(JNIEnv *env, jclass class, int32_t number, char name[CLASS_NAME_BYTES]);
