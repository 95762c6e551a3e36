// Ids that stay the same across processes, machines and rebuilds. They are made of names, never of
// lines, folders or addresses, except where a stripped frame leaves nothing else to go by.
#include "model/private.h"

#include <string.h>

uint64_t id_mix(uint64_t id, uint64_t number)
{
    id = (id ^ number) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return id ^ id >> 29;
}

static uint64_t mix_prefix(uint64_t id, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        id = (id ^ (uint8_t)text[i]) * UINT64_C(0x100000001b3);
    return id_mix(id, length);
}

uint64_t id_mix_text(uint64_t id, const char *text)
{
    return mix_prefix(id, text, text ? strlen(text) : 0);
}

// Leaves out what an optimiser adds: "parse.constprop.0", "parse(int) [clone .cold]".
static size_t source_name_length(const struct frame *frame)
{
    size_t length = strcspn(frame->function, frame->address == UNKNOWN ? "(" : ".(");
    return length ? length : strlen(frame->function);
}

static uint64_t mix_frame(uint64_t id, const struct frame *frame)
{
    if (frame->function)
        return mix_prefix(id, frame->function, source_name_length(frame));
    if (!frame->module)
        return id;
    return id_mix(id_mix_text(id, path_tail(frame->module)), frame->address);
}

static uint64_t kind_id(enum kind kind, const char *acquirer)
{
    return id_mix_text(id_mix_text(0, kind_traits[kind].name),
                       kind_traits[kind].collected ? acquirer : "");
}

uint64_t place_id(enum kind kind, const char *acquirer, const struct frame *frame)
{
    uint64_t id = kind_id(kind, acquirer);
    if (frame && frame->file)
        id = id_mix_text(id, path_tail(frame->file));
    return frame ? mix_frame(id, frame) : id;
}

uint64_t line_id(const struct frame *frame)
{
    if (!frame)
        return 0;
    if (frame->line > 0)
        return id_mix(id_mix(0, (uintptr_t)frame->file), frame->line);
    return id_mix(id_mix((uintptr_t)frame->function, (uintptr_t)frame->module), frame->address);
}

// The system's frames differ between machines, and so do the offsets in a stripped library.
uint64_t stack_site_id(const struct site *site, const struct stack *stack)
{
    uint64_t id = id_mix(kind_id(site->kind, site->acquirer), site->origin);
    bool has_own = stack->depth && stack_blamed(stack)->role == FRAME_PROGRAM;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        bool named_library = frame->role == FRAME_LIBRARY && frame->function && !frame->inlined;
        if (frame->role == FRAME_PROGRAM || named_library || (i == stack->inmost && !has_own))
            id = mix_frame(id, frame);
    }
    return id;
}
