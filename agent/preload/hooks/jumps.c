// A timeout is often a signal handler that leaves by longjmp, from wherever it found the thread.
#include "preload/loader/hook.h"
#include "preload/stack/walk.h"
#include "preload/thread/thread.h"

static __attribute__((noinline)) void note_jump(const uintptr_t *buffer)
{
    if (likely(!thread_is_counting() && !thread_current->owner_site))
        return;
    enum jump_reach reach = walk_jump(&thread_current->stack, FRAME, arch_jump_target(buffer));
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
