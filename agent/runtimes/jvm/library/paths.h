// Reads the fields of a library's objects, without running any of its code.
//
// A path starts with `this`, `argument` or `result`, and goes on through fields:
// "this.request.host". Of several, parted by '|', the first that leads anywhere is taken. A path
// must be a literal.
#pragma once

#include "runtimes/jvm/library/jvm.h"

struct call_objects {
    jobject self;
    jobject argument;
    jobject result;
};

// NULL if a field is null or does not exist, or `path` is NULL. Each step leaves local references.
jobject paths_object(JNIEnv *env, const struct call_objects *objects, const char *path);

// For a path to an int or a long. -1 if there is none.
jlong paths_number(JNIEnv *env, const struct call_objects *objects, const char *path);
