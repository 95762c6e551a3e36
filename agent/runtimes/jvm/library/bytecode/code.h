// Inserts a call to the receiver (see receiver.h) into one method's bytecode.
#pragma once

#include "runtimes/jvm/library/bytecode/constants.h"

enum opcode {
    ACONST_NULL = 1,
    BIPUSH = 16,
    ALOAD_0 = 42,
    ALOAD_1,
    ISTORE = 54,
    ASTORE = 58,
    ISTORE_0,
    ASTORE_3 = 78,
    POP = 87,
    POP2,
    DUP,
    SWAP = 95,
    IINC = 132,
    IFEQ = 153,
    JSR = 168,
    TABLESWITCH = 170,
    LOOKUPSWITCH,
    ARETURN = 176,
    RETURN,
    GETSTATIC,
    PUTSTATIC,
    GETFIELD,
    PUTFIELD,
    INVOKEVIRTUAL,
    INVOKEINTERFACE = 185,
    WIDE = 196,
    IFNULL = 198,
    IFNONNULL,
    GOTO_W,
    JSR_W,
};

// Takes one instruction from the bytecode of a method that begins at `start`.
struct input code_next_instruction(const uint8_t *start, struct input *bytecode);

struct insertion {
    uint8_t event;
    bool at_returns;         // Before each return of an object or of nothing. Otherwise, on entry.
    bool has_argument;       // The method's first parameter is an object.
    uint32_t receiver_field; // Numbers in the constant pool.
    uint32_t receiver_method;
};

// Copies the contents of an instance method's Code attribute. Fails the output in any doubt.
void code_insert(struct output *output, struct input code, const struct constants *constants,
                 struct insertion insertion);
