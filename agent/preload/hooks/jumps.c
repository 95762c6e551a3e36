// A timeout is often a signal handler that leaves by longjmp, from wherever it found the thread.
#include "preload/core/thread.h"
#include "preload/loader/hook.h"

// As glibc stores it on x86-64, disguised with a guard from the thread's control block.
static uintptr_t stack_pointer_in(const uintptr_t *buffer)
{
    enum { SAVED_STACK_POINTER = 6, POINTER_GUARD = 6, ROTATION = 17 };
    uintptr_t word = buffer[SAVED_STACK_POINTER];
    return (word >> ROTATION | word << (64 - ROTATION)) ^
           ((const uintptr_t *)__builtin_thread_pointer())[POINTER_GUARD];
}

static __attribute__((noinline)) void note_jump(const uintptr_t *buffer)
{
    if (likely(!thread_is_counting() && !thread_current->owner_site))
        return;
    enum jump_reach reach = walk_jump(&thread_current->stack, FRAME, stack_pointer_in(buffer));
    if (reach != JUMP_PASSES_NO_HOOK)
        escape_from_call();
    if (reach == JUMP_PASSES_INTERRUPTION)
        escape_from_interruption();
    else if (reach == JUMP_UNKNOWN)
        thread_note_refusal();
}

#define JUMPING(function)                          \
    WATCH(function)                                \
    {                                              \
        note_jump((const uintptr_t *)argument[0]); \
    }

JUMPING(longjmp)
JUMPING(_longjmp)
JUMPING(siglongjmp)
JUMPING(__longjmp_chk)
