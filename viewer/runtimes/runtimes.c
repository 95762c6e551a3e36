#include "model/runtime.h"

extern const struct runtime python_runtime, jvm_runtime, unseen_runtime;

// Python comes first, since its frames name their file as their module and Java's have no mark.
extern const struct runtime go_runtime, node_runtime, ruby_runtime, php_runtime, perl_runtime;

const struct runtime *const runtimes[] = {&python_runtime, &jvm_runtime,  &unseen_runtime,
                                          &go_runtime,     &node_runtime, &ruby_runtime,
                                          &php_runtime,    &perl_runtime, NULL};
