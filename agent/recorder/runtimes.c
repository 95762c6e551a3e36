// The one list of the runtimes whose recorder's sides are in agent/runtimes/*/probe/.
#include "recorder/probes/runtime.h"

extern const struct runtime_probe jvm_probe;
extern const struct runtime_probe python_probe;

// A process that holds several is stored as the last one's.
const struct runtime_probe *const runtimes[MAX_RUNTIMES + 1] = {&python_probe, &jvm_probe};
