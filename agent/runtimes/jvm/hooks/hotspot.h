// Reads the tables in which HotSpot describes its own structures for debuggers.
#pragma once

#include "runtimes/jvm/bridge.h"

// `library` is a handle on libjvm, whose JVM has started. Returns false if it is not HotSpot.
bool hotspot_examine(void *library, struct hotspot_facts *facts);
