#include "preload/stack/walk.h"

#include "ledger/records.h"
#include "preload/loader/image.h"
#include "preload/stack/frames.h"
#include "preload/thread/thread.h"

#include <dlfcn.h>

// Bounds a walk through frames that stacks leave out.
enum { MAX_STEPS = TRACE_MAX_SLOTS, MAX_JUMP_STEPS = 100000 };

struct walker {
    const uintptr_t *origin;
    const uintptr_t *sp;
    const uintptr_t *saved_bp;   // Where the frame pointer's value is, or NULL if it is lost.
    const uintptr_t *saved_link; // The same for the link register, which only a signal saves.
    struct stack_bounds bounds;
    uintptr_t probed_page;
    uint64_t *slots;
    uint32_t slot_count;
    uint64_t misfits; // Nonzero if the stack cannot be memoised.
    bool in_handler;
};

static __attribute__((noinline)) bool is_readable_elsewhere(uintptr_t address,
                                                            uintptr_t probed_page)
{
    return address / ARCH_MIN_PAGE_BYTES == probed_page || bounds_probe(address);
}

// Unwind information can be wrong, and the end of a coroutine's stack is not marked.
ALWAYS_INLINE bool read_slot(struct walker *walker, const uintptr_t *word, uintptr_t *value)
{
    if (unlikely(!bounds_contain(&walker->bounds, word))) {
        if ((uintptr_t)word % sizeof *word != 0 ||
            !is_readable_elsewhere((uintptr_t)word, walker->probed_page))
            return false;
        walker->probed_page = (uintptr_t)word / ARCH_MIN_PAGE_BYTES;
        walker->misfits |= bounds_contain(&walker->bounds, walker->origin);
    }
    uintptr_t saved = *word;
    *value = arch_unsigned_address(saved);
    // Where addresses are narrow, part of a signature lies among the bits that a memo compares.
    uintptr_t signature = (saved ^ *value) & ((1UL << SLOT_VALUE_BITS) - 1);
    uint64_t distance = (uint64_t)(word - walker->origin);
    walker->misfits |= distance >> (64 - SLOT_VALUE_BITS) | *value >> SLOT_VALUE_BITS;
    walker->slots[walker->slot_count++] = distance << SLOT_VALUE_BITS | (*value ^ signature);
    return true;
}

ALWAYS_INLINE bool step_over_signal(struct walker *walker, uintptr_t *address)
{
    const uintptr_t *context = walker->sp;
    uintptr_t sp = 0;
    walker->misfits = 1;
    walker->in_handler = true;
    if (!read_slot(walker, context + ARCH_SIGNAL_SP / sizeof *context, &sp) ||
        !read_slot(walker, context + ARCH_SIGNAL_PC / sizeof *context, address))
        return false;
    walker->sp = (const uintptr_t *)sp;
    walker->saved_bp = context + ARCH_SIGNAL_FP / sizeof *context;
    walker->saved_link = context + ARCH_SIGNAL_LINK / sizeof *context;
    ++*address; // As if the interrupted instruction were the end of a call.
    return true;
}

// Moves to the caller and gives its return address.
ALWAYS_INLINE bool step(struct walker *walker, const struct frame_rule *rule, uintptr_t *address)
{
    const uintptr_t *sp = walker->sp + rule->offset;
    const uintptr_t *link = walker->saved_link;
    uintptr_t bp = 0;
    walker->saved_link = NULL;
    if (ARCH_HAS_LINK_REGISTER && unlikely(rule->step == STEP_LEAF)) {
        walker->sp = sp;
        walker->saved_bp = rule->bp_depth == RULE_BP_UNCHANGED ? walker->saved_bp : NULL;
        return link && read_slot(walker, link, address);
    }
    if (unlikely(rule->step != STEP_FROM_SP)) {
        if (rule->step == STEP_SIGNAL)
            return step_over_signal(walker, address);
        if (rule->step < STEP_FROM_SP || !walker->saved_bp ||
            !read_slot(walker, walker->saved_bp, &bp))
            return false;
        sp = (const uintptr_t *)bp + rule->offset;
        uintptr_t stored = 0;
        if (rule->step == STEP_REALIGNED) {
            if (!read_slot(walker, sp, &stored))
                return false;
            sp = (const uintptr_t *)stored;
        }
    }
    if (unlikely(sp <= walker->sp))
        return false;
    const uintptr_t *gap = sp - rule_gap(*rule);
    walker->saved_bp =
        rule->bp_depth == RULE_BP_UNCHANGED ? walker->saved_bp : gap - rule->bp_depth;
    if (unlikely(rule->bp_depth == RULE_BP_LOST))
        walker->saved_bp = rule->step == STEP_REALIGNED ? (const uintptr_t *)bp : NULL;
    walker->sp = sp;
    return read_slot(walker, gap - 1, address);
}

ALWAYS_INLINE void walk(struct thread *thread, const uintptr_t *frame, struct walk_place *places)
{
    struct trace *trace = &thread->trace;
    struct walker walker = {frame,         arch_callers_stack(frame),
                            frame,         NULL,
                            thread->stack, (uintptr_t)frame / ARCH_MIN_PAGE_BYTES,
                            trace->slots};
    uintptr_t address = 0;
    uint32_t depth = 0;
    bool whole = false;
    for (size_t word = 2; word < ARCH_FRAME_WORDS; word++)
        read_slot(&walker, frame + word, &address);
    // A step reads up to three slots.
    for (bool more = read_slot(&walker, frame + 1, &address);
         more && !(whole = address == 0) && walker.slot_count + 3 <= MAX_STEPS;) {
        struct frame_rule learnt;
        const struct frame_rule *rule = frames_find(thread, address, &learnt);
        trace->frames[depth] = rule->frame;
        if (places)
            places[depth] = (struct walk_place){address, (uintptr_t)walker.sp};
        depth += rule->frame != 0;
        whole = rule->step == STEP_OUTERMOST;
        more = depth < LEDGER_MAX_DEPTH && step(&walker, rule, &address);
    }
    trace->depth = depth;
    trace->flags = (whole ? 0 : SITE_TRUNCATED) | (walker.in_handler ? SITE_IN_HANDLER : 0);
    trace->slot_count = walker.misfits ? 0 : walker.slot_count;
}

void walk_stack(struct thread *thread, const uintptr_t *frame)
{
    walk(thread, frame, NULL);
}

void walk_stack_with_places(struct thread *thread, const uintptr_t *frame,
                            struct walk_place places[LEDGER_MAX_DEPTH])
{
    walk(thread, frame, places);
}

enum jump_reach walk_jump(const struct stack_bounds *bounds, const uintptr_t *frame,
                          uintptr_t target)
{
    uint64_t slots[3];
    struct walker walker = {frame,   arch_callers_stack(frame),
                            frame,   NULL,
                            *bounds, (uintptr_t)frame / ARCH_MIN_PAGE_BYTES,
                            slots};
    enum jump_reach reach = JUMP_PASSES_NO_HOOK;
    bool in_program = false;
    bool interrupted = false;
    bool arrived = false;
    uintptr_t address = frame[1];
    struct dl_find_object found;
    for (int steps = 0; steps < MAX_JUMP_STEPS && !_dl_find_object((void *)(address - 1), &found);
         steps++) {
        bool is_hook = found.dlfo_link_map == image_of_agent();
        if (is_hook && arrived && interrupted)
            return reach == JUMP_PASSES_NO_HOOK ? reach : JUMP_PASSES_HOOK;
        if (is_hook && !arrived && in_program)
            reach = interrupted ? JUMP_PASSES_INTERRUPTION : JUMP_PASSES_HOOK;
        in_program |= !is_hook;
        struct frame_rule rule = unwinder_learn(address, found.dlfo_eh_frame);
        uintptr_t sp = (uintptr_t)walker.sp;
        walker.slot_count = 0;
        bool more = step(&walker, &rule, &address);
        bool is_target =
            !arrived && target >= sp && (target == sp || target < (uintptr_t)walker.sp);
        if (rule.step == STEP_SIGNAL)
            interrupted = true;
        else if (is_target)
            arrived = true, interrupted = false;
        if (!more)
            break;
    }
    return arrived ? reach : JUMP_UNKNOWN;
}
