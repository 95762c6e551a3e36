// The object that rewritten methods call.
//
// Its class is in java.lang, the one package that every class loader and module can reach. The
// JVM prints a warning when natives are bound there, so that class is abstract, and the native
// method is a subclass's.
#pragma once

#include "runtimes/jvm/library/jvm.h"

// Defines both classes the first time. Returns whether the receiver exists.
bool receiver_ensure(JNIEnv *env);
