#include "runtimes/jvm/library/bytecode/bytes.h"

#include <stdlib.h>
#include <string.h>

struct input input_part(struct input *input, size_t count)
{
    input->failed |= count > input_left(input);
    const uint8_t *start = input->next;
    input->next = input->failed ? input->end : start + count;
    return (struct input){input->failed ? input->end : start, input->next, input->failed};
}

uint32_t input_number(struct input *input, size_t width)
{
    uint32_t number = 0;
    for (struct input part = input_part(input, width); part.next < part.end; part.next++)
        number = number << 8 | *part.next;
    return number;
}

void output_bytes(struct output *output, const void *bytes, size_t count)
{
    if (!output->failed && count > output->room - output->used) {
        size_t room = 2 * (output->used + count);
        uint8_t *larger = realloc(output->bytes, room);
        output->failed = !larger;
        if (larger) {
            output->bytes = larger;
            output->room = room;
        }
    }
    if (output->failed || count == 0)
        return;
    memcpy(output->bytes + output->used, bytes, count);
    output->used += count;
}

void output_number(struct output *output, size_t width, uint64_t number)
{
    output->failed |= number >> 8 * width != 0;
    while (width-- > 0)
        output_bytes(output, &(uint8_t){(uint8_t)(number >> 8 * width)}, 1);
}

uint32_t output_copy(struct output *output, struct input *input, size_t width)
{
    uint32_t number = input_number(input, width);
    output_number(output, width, number);
    return number;
}

size_t output_begin_sized(struct output *output)
{
    output_number(output, 4, 0);
    return output->used;
}

void output_end_sized(struct output *output, size_t start)
{
    if (output->failed)
        return;
    size_t end = output->used;
    output->used = start - 4;
    output_number(output, 4, end - start);
    output->used = end;
}
