#include "model/runtime.h"

extern const struct runtime jvm_runtime, unseen_runtime;

const struct runtime *const runtimes[] = {&jvm_runtime, &unseen_runtime, NULL};
