// Answers the recorder's questions, and keeps the last few files open for the next ones.
#pragma once

#include "symboliser/protocol.h"

#include <glib.h>

// Borrows the descriptor, which may be -1.
GVariant *answers_give(const struct question *question, int descriptor);
