// Follows the statements, connections and leases that rewritten methods report.
#pragma once

#include "runtimes/jvm/library/jvm.h"

void jdbc_start(JNIEnv *env);

// `self` is the reporting object, and `argument` its method's first.
void jdbc_note(JNIEnv *env, jobject result, jobject self, jobject argument, jint event);

void JNICALL jdbc_on_collected(jvmtiEnv *tools, jlong tag);
