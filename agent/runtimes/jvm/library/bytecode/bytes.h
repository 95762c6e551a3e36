// Reads and writes a class file's big-endian numbers. A failure sticks: later reads give zero and
// later writes do nothing, so callers check once, at the end.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct input {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

// Its owner frees `bytes`.
struct output {
    uint8_t *bytes;
    size_t used;
    size_t room;
    bool failed;
};

// `width` is 1, 2 or 4.
uint32_t input_number(struct input *input, size_t width);

// The next `count` bytes, as an input of their own.
struct input input_part(struct input *input, size_t count);

static inline size_t input_left(const struct input *input)
{
    return (size_t)(input->end - input->next);
}

// Fails if the number does not fit.
void output_number(struct output *output, size_t width, uint64_t number);
void output_bytes(struct output *output, const void *bytes, size_t count);

// Copies a number, and returns it.
uint32_t output_copy(struct output *output, struct input *input, size_t width);

// These bracket an attribute's contents, and write its length before them.
size_t output_begin_sized(struct output *output);
void output_end_sized(struct output *output, size_t start);
