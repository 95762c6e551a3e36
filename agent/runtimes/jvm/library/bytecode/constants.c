#include "runtimes/jvm/library/bytecode/constants.h"

#include <stdlib.h>
#include <string.h>

// By tag, the bytes that follow it. A text's own come after these.
static const uint8_t constant_bytes[] = {
    [1] = 2,  [3] = 4,  [4] = 4,  [5] = 8,  [6] = 8,  [7] = 2,  [8] = 2,  [9] = 4,  [10] = 4,
    [11] = 4, [12] = 4, [15] = 3, [16] = 2, [17] = 4, [18] = 4, [19] = 2, [20] = 2,
};

struct constants constants_read(struct input *input)
{
    return constants_read_counted(input, input_number(input, 2));
}

struct constants constants_read_counted(struct input *input, uint32_t count)
{
    struct constants constants = {count};
    constants.starts = calloc(constants.count + 1, sizeof *constants.starts);
    input->failed |= !constants.starts;
    for (uint32_t number = 1; constants.starts && number < constants.count && !input->failed;
         number++) {
        constants.starts[number] = input->next;
        uint32_t tag = input_number(input, 1);
        size_t bytes = tag < sizeof constant_bytes ? constant_bytes[tag] : 0;
        input->failed |= bytes == 0;
        input_part(input, tag == CONSTANT_UTF8 ? input_number(input, 2) : bytes);
        number += bytes == 8; // A long or a double takes two numbers.
    }
    if (input->failed)
        constants.count = 0;
    return constants;
}

const char *constants_text(const struct constants *constants, uint32_t number,
                           char text[CONSTANT_TEXT_BYTES])
{
    const uint8_t *start = number < constants->count ? constants->starts[number] : NULL;
    size_t bytes = start && *start == CONSTANT_UTF8 ? (size_t)start[1] << 8 | start[2] : 0;
    if (bytes == 0 || bytes >= CONSTANT_TEXT_BYTES)
        *text = '\0';
    else
        *(char *)mempcpy(text, start + 3, bytes) = '\0';
    return text;
}

// A second reference of zero is left out.
static uint32_t add(struct new_constants *constants, enum constant_tag tag, size_t first,
                    uint32_t second)
{
    output_number(&constants->output, 1, tag);
    output_number(&constants->output, 2, first);
    if (second)
        output_number(&constants->output, 2, second);
    return constants->count++;
}

uint32_t constants_add_text(struct new_constants *constants, const char *text)
{
    uint32_t number = add(constants, CONSTANT_UTF8, strlen(text), 0);
    output_bytes(&constants->output, text, strlen(text));
    return number;
}

uint32_t constants_add_class(struct new_constants *constants, const char *name)
{
    return add(constants, CONSTANT_CLASS, constants_add_text(constants, name), 0);
}

uint32_t constants_add_member(struct new_constants *constants, enum constant_tag tag,
                              uint32_t class, const char *name, const char *descriptor)
{
    uint32_t name_number = constants_add_text(constants, name);
    uint32_t both = add(constants, CONSTANT_NAME_AND_TYPE, name_number,
                        constants_add_text(constants, descriptor));
    return add(constants, tag, class, both);
}
