// Follows the handles that the methods in libraries.c report.
#pragma once

#include "runtimes/jvm/library/libraries.h"
#include "runtimes/jvm/library/paths.h"

void calls_note(JNIEnv *env, const struct library_call *call, const struct call_objects *objects);
