// Finds code in a program that the agent cannot hook, because it is linked statically.
#pragma once

#include "symboliser/symbol_file.h"

// The LINKED_ flags of protocol.h.
unsigned linked_in_find(struct symbol_file *file);
