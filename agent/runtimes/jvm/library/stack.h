// Turns the calling thread's Java stack into the ledger's frames.
#pragma once

#include "runtimes/jvm/library/jvm.h"

// Returns whether stack_read_in_native_call can be used.
bool stack_start(JNIEnv *env);

// For JVMTI's events and this library's native methods, whose own frames are `skipped`. Returns
// the vendor of the class of the first frame: see classes_vendor.
uint32_t stack_read(JNIEnv *env, enum kind kind, int skipped, struct java_stack *stack);

// The same, but unless the stack was read lately, only as many frames as `depth_if_new` then
// allows. Each of those costs about half a microsecond.
uint32_t stack_read_within(JNIEnv *env, enum kind kind, int skipped, int (*depth_if_new)(void),
                           struct java_stack *stack);

// Of another thread or, with NULL, of this one where it is unlikely to have been read lately.
void stack_read_of(JNIEnv *env, jthread thread, struct java_stack *stack);

java_stack_reader stack_read_in_native_call;

uint32_t stack_frame_at(JNIEnv *env, jmethodID method, jlocation location);
