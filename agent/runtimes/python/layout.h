// Where CPython keeps what tenure reads, in bytes, for the default builds of 64-bit Linux.
// tests/programs/python_layout.c holds each row to the interpreter's own headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The same in every version.
enum {
    PY_OBJECT_TYPE = 8,
    PY_OBJECT_SIZE = 16, // Also the length of a str.
    PY_FLOAT_BYTES = 24,
    PY_NUMBER_MAX_BYTES = 32,   // Of one that goes on a free list.
    PY_INT_TWO_DIGITS = 2 << 3, // At PY_OBJECT_SIZE, from 3.12.
    PY_BYTES_DATA = 32,
    PY_STR_STATE = 32,
    PY_TYPE_NAME = 24,
    PY_TYPE_BASIC_SIZE = 32,
    PY_TYPE_DEALLOC = 48,
    PY_TYPE_FLAGS = 168,
    PY_TYPE_DICT = 264,
    PY_TYPE_DICT_OFFSET = 288,
    PY_TYPE_MAX_BYTES = 416,
    PY_MODULE_DICT = 16,
    PY_DICT_KEYS = 32,
    PY_DICT_VALUES = 40,
    PY_KEYS_SHAPE = 8,
    PY_LIST_ITEMS = 24,
    PY_FRAME_OF_GENERATOR = 1, // Values of a frame's owner.
    PY_FRAME_OF_EVALUATOR = 3, // And above. It lies on the C stack, and runs no code.
};

// Of a type's flags.
#define PY_TYPE_HAS_INLINE_VALUES (1UL << 2)
#define PY_TYPE_HAS_MANAGED_DICT (1UL << 4)
#define PY_TYPE_IS_ON_HEAP (1UL << 9)
#define PY_TYPE_IS_INT (1UL << 24)
#define PY_TYPE_IS_LIST (1UL << 25)
#define PY_TYPE_IS_TUPLE (1UL << 26)
#define PY_TYPE_IS_BYTES (1UL << 27)
#define PY_TYPE_IS_STR (1UL << 28)
#define PY_TYPE_IS_DICT (1UL << 29)
#define PY_TYPE_IS_METACLASS (1UL << 31)

// What the agent shows the recorder, at ledger_runtime.counters.
struct python_landmarks {
    uint64_t minor;
    uint64_t interpreter; // The main PyInterpreterState, or zero.
};

// Zero stands for a field that the version lacks, unless the field is in all of them.
struct python_layout {
    uint8_t minor;
    uint8_t first_micro; // 3.11.0 clears a frame while it is still on the stack.

    uint16_t state_thread;
    uint16_t state_cframe; // A record of one call of the evaluator, on the C stack.
    uint16_t state_frame;  // If there is none, the innermost frame is in the cframe.
    uint16_t cframe_frame;
    uint16_t cframe_previous;

    uint16_t frame_previous;
    uint16_t frame_code;
    uint16_t frame_instruction; // A pointer if the code holds its instructions, else an index.
    uint16_t frame_owner;
    uint16_t frame_is_entry;

    uint16_t code_bytes; // The basic size of its type.
    uint16_t code_name;
    uint16_t code_file;
    uint16_t code_first_line;
    uint16_t code_lines;
    uint16_t code_first_traceable; // If it has this, its instructions follow at `code_bytes`.

    uint16_t ascii_data;
    uint16_t compact_data;

    uint16_t type_shared_keys; // The names of its instances' attributes.
    uint16_t type_bytes;

    uint16_t dict_watchers;
    // The smallest table of keys has a free list too. Three bytes at PY_KEYS_SHAPE mark it.
    uint16_t recycled_keys_bytes;
    uint32_t recycled_keys_shape;
    uint16_t recycled_int_bytes;
    int16_t free_list_length; // From the head of a free list of numbers.

    // Where in _PyRuntime the interpreter publishes state_frame, frame_previous and code_file.
    uint16_t published_state;
    uint16_t published_frame;
    uint16_t published_code;
};

// NULL for an unknown version.
static inline const struct python_layout *python_layout_of(unsigned minor)
{
    // clang-format off
    static const struct python_layout layouts[] = {
    //   version  thread state           frame                code                          str     type       free lists                    published
        {10, 0,   176, 48, 24, 0, 8,     24, 32, 96,  0,  0,  176, 112, 104, 40, 120,   0,  48, 72, 872, 408,   0, 168,       8,  0, -8,    0,   0,   0},
        {11, 1,   152, 56,  0, 8, 16,    48, 32, 56, 69, 68,  184, 120, 112, 72, 136, 168,  48, 72, 872, 408,   0, 120, 0x10303,  0, -8,    0,   0,   0},
        {12, 0,   136, 56,  0, 0, 8,      8,  0, 56, 70,  0,  192, 120, 112, 68, 136, 176,  40, 56, 880, 416,  24, 120, 0x10303,  0, -8,    0,   0,   0},
        {13, 0,   152,  0, 72, 0, 0,      8,  0, 56, 70,  0,  200, 120, 112, 68, 136, 184,  40, 56, 880, 416,  24, 120, 0x10303,  0, -8,  184, 232, 280},
        {14, 0,   152,  0, 72, 0, 0,      8,  0, 56, 74,  0,  208, 120, 112, 68, 136, 192,  40, 56, 880, 416,  24, 120, 0x10303, 32,  8,  208, 256, 320},
    };
    // clang-format on
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}
