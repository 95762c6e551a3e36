// Notices OutOfMemoryErrors. JVMTI's event for them would make HotSpot print on the program's
// stdout. But HotSpot makes its first few errors for the heap and metaspace in advance, and gives
// each a message as it is used. The rest go through a constructor.
#pragma once

#include "runtimes/jvm/library/jvm.h"

void errors_start(JNIEnv *env);

// Notes those that were used since the last call, and returns whether the heap overflowed.
// Calls must not overlap.
bool errors_poll(JNIEnv *env);

// One is being constructed with this message.
void errors_note_made(JNIEnv *env, jstring message);
