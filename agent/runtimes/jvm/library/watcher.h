// A thread for waiters.h and garbage.h. Only a program that gives them work has it.
#pragma once

#include "runtimes/jvm/library/jvm.h"

// Starts it the first time. Returns whether it runs.
bool watcher_ensure(JNIEnv *env);
