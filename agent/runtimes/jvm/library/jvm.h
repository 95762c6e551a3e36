// What every file of libtenure-jvm.so uses. The library runs inside a JVM, as its guest: it prints
// nothing, allocates no Java object of its own accord, and leaves no exception behind.
//
// Every entry from the JVM is bracketed by bridge->begin and bridge->end.
#pragma once

#include "runtimes/jvm/bridge.h"

#include <jvmti.h>
#include <pthread.h>
#include <time.h>

extern const struct services *bridge;
extern const struct hotspot_facts *hotspot;
extern JavaVM *jvm;
extern jvmtiEnv *jvmti;

// Each calls a function of the interface. JVMTI says whether it succeeded; JNI needs an `env`.
#define JVMTI(function, ...) ((*jvmti)->function(jvmti, __VA_ARGS__) == JVMTI_ERROR_NONE)
#define JNI(function, ...) (*env)->function(env, __VA_ARGS__)

#define WARN(...) bridge->warn((const char *const[]){__VA_ARGS__, NULL})

static inline void jvm_deallocate(void *pointer_to_memory)
{
    void *memory = *(void **)pointer_to_memory;
    if (memory)
        (*jvmti)->Deallocate(jvmti, memory);
}

// For a pointer that JVMTI fills in.
#define JVMTI_OWNED __attribute__((cleanup(jvm_deallocate)))

// Returns whether the last JNI call threw.
static inline bool jvm_clear_exception(JNIEnv *env)
{
    bool thrown = (*env)->ExceptionCheck(env);
    if (thrown)
        (*env)->ExceptionClear(env);
    return thrown;
}

// Every bit of the result depends on many of the number's.
static inline uint64_t jvm_mix(uint64_t number)
{
    number = (number ^ number >> 31) * 0x9e3779b97f4a7c15;
    return number ^ number >> 29;
}

static inline bool jvm_enable(jvmtiEvent event)
{
    return JVMTI(SetEventNotificationMode, JVMTI_ENABLE, event, NULL);
}

static inline struct ledger_runtime *jvm_shared(void)
{
    return bridge->shared(RUNTIME_JVM);
}

static inline int64_t jvm_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

// `run` is given a global reference to the JVM's own thread group, to attach itself to. There it is
// not among the threads that a program counts or waits for.
bool jvm_start_thread(JNIEnv *env, void *(*run)(void *group), pthread_t *thread);

enum { CLASS_NAME_BYTES = 256 };

// As in source code, such as "java.util.HashMap$Node[]". Empty if it is unknown.
void jvm_class_name(jclass class, char name[CLASS_NAME_BYTES]);

// Turns the slashes of a class's name into dots, and returns its end.
char *jvm_dot_name(char *name);
