// The agent's side of the bridge.
#pragma once

#include "preload/java/bridge.h"

// The caller fills in the facts.
extern struct java_bridge java_services;
