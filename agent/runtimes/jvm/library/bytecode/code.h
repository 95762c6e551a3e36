// Inserts a call to the receiver (see receiver.h) into one method's bytecode.
#pragma once

#include "runtimes/jvm/library/bytecode/constants.h"

struct insertion {
    uint8_t event;
    bool at_returns;         // Before each return of an object. Otherwise, on entry.
    bool has_argument;       // The method's first parameter is an object.
    uint32_t receiver_field; // Numbers in the constant pool.
    uint32_t receiver_method;
};

// Copies the contents of an instance method's Code attribute. Fails the output in any doubt.
void code_insert(struct output *output, struct input code, const struct constants *constants,
                 struct insertion insertion);
