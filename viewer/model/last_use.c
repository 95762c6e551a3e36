// Names the caller that is to blame for a stuck socket. The innermost frame of its last write is
// usually the client's own, which every caller shares, so the blame goes to the frame where that
// stack parts from those of the writes that came to no harm.
#include "model/private.h"

static bool is_unsettled(const struct handle *handle)
{
    return handle->unread_bytes > 0 || handle->awaiting_reply == 1;
}

GPtrArray *harmless_writers(const struct process *process)
{
    g_autoptr(GHashTable) unsettled = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < process->private->sites->len; i++) {
        const GPtrArray *handles = ((struct site *)process->private->sites->pdata[i])->handles;
        for (guint j = 0; handles && j < handles->len; j++) {
            struct handle *handle = handles->pdata[j];
            if (is_unsettled(handle))
                g_hash_table_add(unsettled, &handle->use_stack);
        }
    }
    GPtrArray *stacks = g_ptr_array_new_with_free_func(g_free);
    const GArray *writers = process->private->writers;
    for (guint i = 0; g_hash_table_size(unsettled) > 0 && i < writers->len; i++)
        if (!g_hash_table_contains(unsettled, &g_array_index(writers, int64_t, i)))
            g_ptr_array_add(stacks,
                            stack_read(process, g_array_index(writers, int64_t, i), WHOLE_STACK));
    return stacks;
}

// The first of the program's frames in `stack` that `other` does not share; else the blamed one.
static size_t parting(const struct stack *stack, const struct stack *other)
{
    size_t ours = stack->blamed;
    size_t theirs = other->blamed;
    for (; ours < stack->depth && theirs < other->depth; ours++, theirs++)
        if (line_id(stack->frames[ours]) != line_id(other->frames[theirs]))
            break;
    while (ours < stack->depth && stack->frames[ours]->role != FRAME_PROGRAM)
        ours++;
    return ours < stack->depth ? ours : stack->blamed;
}

struct stack *last_use_stack(const struct handle *handle, const GPtrArray *harmless)
{
    struct stack *stack = stack_read(handle->site->process, handle->use_stack, WHOLE_STACK);
    size_t blamed = stack->blamed;
    size_t in_main = blamed; // That tells two calls of a faulty function apart, so it comes last.
    for (guint i = 0; stack->depth > 0 && i < harmless->len; i++) {
        size_t index = parting(stack, harmless->pdata[i]);
        if (g_strcmp0(stack->frames[index]->function, "main") == 0)
            in_main = index;
        else
            blamed = MAX(blamed, index);
    }
    stack->blamed = blamed > stack->blamed ? blamed : in_main;
    return stack;
}
