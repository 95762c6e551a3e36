// The kind `object`: samples of the Java heap, counted from the first collection that they survive
// to the one that frees them. Until then they are mostly garbage.
#pragma once

#include "runtimes/jvm/library/jvm.h"

void objects_start(JNIEnv *env);

void JNICALL objects_on_sample(jvmtiEnv *tools, JNIEnv *env, jthread thread, jobject object,
                               jclass class, jlong bytes);
void JNICALL objects_on_pause_end(jvmtiEnv *tools);
void JNICALL objects_on_exit(jvmtiEnv *tools, JNIEnv *env);
