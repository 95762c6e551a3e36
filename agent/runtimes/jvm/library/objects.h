// The kind `object`: samples of the Java heap, counted from the first collection that they survive
// to the one that frees them. Until then they are mostly garbage.
#pragma once

#include "runtimes/jvm/library/jvm.h"

struct sample {
    jweak object;
    uint64_t count; // Of the objects that it stands for.
    uint64_t bytes;
    uint32_t site;
};

struct samples {
    struct sample *list; // For free. NULL if there was no memory.
    uint32_t count;
};

// What all counted samples stand for.
struct survival {
    uint64_t count;
    uint64_t bytes;
};

// Those that are counted. It may be called only within walks_consider.
struct samples objects_list_samples(void);

int64_t objects_last_pause_end_ns(void);

void objects_start(JNIEnv *env);

void JNICALL objects_on_sample(jvmtiEnv *tools, JNIEnv *env, jthread thread, jobject object,
                               jclass class, jlong bytes);
void JNICALL objects_on_pause_end(jvmtiEnv *tools);
void JNICALL objects_on_exit(jvmtiEnv *tools, JNIEnv *env);
