// The one list of the runtimes whose recorder's sides are in agent/runtimes/*/probe/.
#include "recorder/probes/runtime.h"

extern const struct runtime_probe jvm_probe;
extern const struct runtime_probe python_probe;

const struct runtime_probe *const runtimes[MAX_RUNTIMES + 1] = {&jvm_probe, &python_probe};
