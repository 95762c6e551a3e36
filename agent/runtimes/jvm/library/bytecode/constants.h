// A class file's constant pool.
#pragma once

#include "runtimes/jvm/library/bytecode/bytes.h"

enum constant_tag {
    CONSTANT_UTF8 = 1,
    CONSTANT_CLASS = 7,
    CONSTANT_FIELD = 9,
    CONSTANT_METHOD = 10,
    CONSTANT_NAME_AND_TYPE = 12,
};

// Its owner frees `starts`.
struct constants {
    uint32_t count;
    const uint8_t **starts; // Each at its tag. NULL for the numbers that have no constant.
};

// Reads the count and the constants. Fails the input on a tag that it does not know.
struct constants constants_read(struct input *input);
struct constants constants_read_counted(struct input *input, uint32_t count);

// Puts a text constant in `text`, terminated, and returns it. It is empty if that constant is no
// text or is too long, which none that matters here is.
enum { CONSTANT_TEXT_BYTES = 256 };
const char *constants_text(const struct constants *constants, uint32_t number,
                           char text[CONSTANT_TEXT_BYTES]);

// Constants to follow the `count - 1` that a pool already has.
struct new_constants {
    struct output output;
    uint32_t count;
};

// Each returns the new constant's number.
uint32_t constants_add_text(struct new_constants *constants, const char *text);
uint32_t constants_add_class(struct new_constants *constants, const char *name);
uint32_t constants_add_member(struct new_constants *constants, enum constant_tag tag,
                              uint32_t class, const char *name, const char *descriptor);
