// A compiled frame is known by its return address, which also stands for all that was inlined
// there, and an interpreted one by its method and its place in the bytecode. Nothing is read but
// the thread's own stack and committed code.
#include "runtimes/jvm/library/fingerprint.h"

#include "arch/arch.h"

#include <string.h>

// HotSpot does not publish the layout of an interpreted frame, so only these are trusted to have
// it.
enum { OLDEST_JDK = 17, NEWEST_JDK = 25, LAST_JDK_WITH_SWEEPER = 19 };

// In words from a frame pointer.
enum { CALLERS_FP = 0, CALLERS_PC = 1, CALLERS_SP = -1, METHOD = -3 };

enum {
    STEP_BITS = 12,
    STEP_WORDS = 0x7fff,
    STEP_IN_STUB = 0x8000,
    STEP_MASK = STEP_WORDS | STEP_IN_STUB,
    TOP_FRAMES = 3,
    SPARE_FRAMES = 8, // For those that a stack leaves out.
    ERA_S = 4,
};

struct cursor {
    const uintptr_t *sp;
    const uintptr_t *fp;
    uintptr_t pc;
    const uintptr_t *base;
    bool may_be_stub; // Only the frame that left Java can be one.
};

static const struct frame_layout *layout;
static ptrdiff_t thread_offset;
static bool has_sweeper; // It frees compiled code at any time, and another method gets its place.

// How to step over each compiled frame, under the high bits of a hash of its address and the era.
static _Atomic uint64_t steps[1 << STEP_BITS];

void fingerprint_start(ptrdiff_t thread_from_env)
{
    jint version = 0;
    if (!JVMTI(GetVersionNumber, &version))
        return;
    int jdk = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
    thread_offset = thread_from_env;
    has_sweeper = jdk <= LAST_JDK_WITH_SWEEPER;
    if (jdk >= OLDEST_JDK && jdk <= NEWEST_JDK && hotspot->frames.call_return &&
        hotspot->collections)
        layout = &hotspot->frames;
}

// An address means other code only once a collection has unloaded what was there, except
// under a sweeper. Eras also expire, since a concurrent collector counts only its cycles' starts.
static uint64_t present_era(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return jvm_mix((uint64_t)(now.tv_sec / ERA_S) << 32 | hotspot->collections[0]);
}

static uintptr_t word_at(uintptr_t structure, size_t offset)
{
    return *(const volatile uintptr_t *)(structure + offset);
}

// Zero if it lies in none.
static uintptr_t blob_at(uintptr_t pc)
{
    enum { FREE_SEGMENT = 0xff };
    const struct code_heap *heap = layout->heaps;
    while (heap < layout->heaps + MAX_CODE_HEAPS &&
           !(heap->end && pc >= heap->start && pc < *heap->end))
        heap++;
    if (heap == layout->heaps + MAX_CODE_HEAPS)
        return 0;
    size_t segment = (pc - heap->start) >> heap->segment_bits;
    for (size_t back = 0; (back = heap->map[segment]); segment -= back)
        if (back == FREE_SEGMENT || back > segment)
            return 0;
    return heap->start + (segment << heap->segment_bits) + layout->offsets.block_blob;
}

// Zero for a frame of no fixed size, and for a deoptimised one. That returns to a handler among its
// method's stubs, whichever call it is in. Adds the compilation's number to `hash`.
static uint64_t learn_step(uintptr_t pc, uint64_t *hash)
{
    const struct frame_offsets *offsets = &layout->offsets;
    uintptr_t blob = blob_at(pc);
    int words = blob ? *(const int *)(blob + offsets->blob_frame_words) : 0;
    if (words < 2 || words > STEP_WORDS)
        return 0;
    const char *name = (const char *)word_at(blob, offsets->blob_name);
    bool is_java = strcmp(name, "nmethod") == 0;
    if (!is_java && strcmp(name, "native nmethod") != 0)
        return words | STEP_IN_STUB;
    *hash = jvm_mix(*hash + *(const unsigned *)(blob + offsets->method_number));
    return !is_java || pc < blob + *(const int *)(blob + offsets->method_stubs) ? words : 0;
}

static uint64_t recall_step(uintptr_t pc, uint64_t era)
{
    uint64_t key = jvm_mix(pc ^ era);
    _Atomic uint64_t *known = &steps[key >> (64 - STEP_BITS)];
    uint64_t step = atomic_load_explicit(known, memory_order_relaxed) ^ (key & ~STEP_MASK);
    if (step > STEP_MASK) {
        step = learn_step(pc, &(uint64_t){0});
        atomic_store_explicit(known, (key & ~STEP_MASK) | step, memory_order_relaxed);
    }
    return step;
}

static bool step_over_compiled(struct cursor *cursor, uint64_t era, uint64_t *hash)
{
    uint64_t step = has_sweeper ? learn_step(cursor->pc, hash) : recall_step(cursor->pc, era);
    const uintptr_t *sp = cursor->sp + (step & STEP_WORDS);
    if (!step || (step & STEP_IN_STUB && !cursor->may_be_stub) || sp >= cursor->base)
        return false;
    *cursor = (struct cursor){sp, (const uintptr_t *)sp[-2], sp[-1], cursor->base};
    return true;
}

// Whether the stack above the cursor has these bytes, and `below` words before them.
static bool is_ahead(const struct cursor *cursor, const uintptr_t *start, size_t bytes, int below)
{
    return (uintptr_t)start % sizeof *start == 0 && start >= cursor->sp + below &&
           start < cursor->base && bytes <= (size_t)(cursor->base - start) * sizeof *start;
}

static bool step_over_interpreted(struct cursor *cursor, uint64_t *hash)
{
    const uintptr_t *fp = cursor->fp;
    if (!is_ahead(cursor, fp, (CALLERS_PC + 1) * sizeof *fp, -ARCH_HOTSPOT_BYTECODE_SLOT))
        return false;
    *hash = jvm_mix(jvm_mix(*hash + fp[METHOD]) + fp[ARCH_HOTSPOT_BYTECODE_SLOT]);
    const uintptr_t *sp = (const uintptr_t *)fp[CALLERS_SP];
    if (sp <= fp || !is_ahead(cursor, sp, 0, 0))
        return false;
    *cursor = (struct cursor){sp, (const uintptr_t *)fp[CALLERS_FP], fp[CALLERS_PC], cursor->base};
    return true;
}

// Leaves no `pc` if the anchor has no frames.
static bool go_to_anchor(struct cursor *cursor, uintptr_t anchor)
{
    const uintptr_t *sp = (const uintptr_t *)word_at(anchor, layout->offsets.anchor_sp);
    cursor->pc = 0;
    if (!sp || !is_ahead(cursor, sp, 0, 1))
        return !sp;
    *cursor = (struct cursor){sp, (const uintptr_t *)word_at(anchor, layout->offsets.anchor_fp),
                              word_at(anchor, layout->offsets.anchor_pc) ?: sp[-1], cursor->base,
                              .may_be_stub = true};
    return cursor->pc;
}

static bool step_over_call(struct cursor *cursor)
{
    enum { ANCHOR_BYTES = 3 * sizeof(uintptr_t) };
    if (!is_ahead(cursor, cursor->fp, 0, -ARCH_HOTSPOT_CALL_SLOT))
        return false;
    uintptr_t anchor = cursor->fp[ARCH_HOTSPOT_CALL_SLOT] + layout->offsets.call_anchor;
    return is_ahead(cursor, (const uintptr_t *)anchor, ANCHOR_BYTES, 0) &&
           go_to_anchor(cursor, anchor);
}

static uint64_t hash_frames(JNIEnv *env, unsigned frames, uint64_t era)
{
    uintptr_t thread = (uintptr_t)env + thread_offset;
    struct cursor cursor = {
        __builtin_frame_address(0),
        .base = (const uintptr_t *)word_at(thread, layout->offsets.thread_stack_base)};
    uint64_t hash = 0;
    bool stepped = go_to_anchor(&cursor, thread + layout->offsets.thread_anchor);
    while (stepped && cursor.pc && frames > 0) {
        uintptr_t pc = cursor.pc;
        if (pc == layout->call_return) {
            stepped = step_over_call(&cursor);
            continue;
        }
        hash = jvm_mix(hash + pc);
        frames--;
        bool is_interpreted = pc >= layout->interpreter_start && pc < layout->interpreter_end;
        stepped = is_interpreted ? step_over_interpreted(&cursor, &hash)
                                 : step_over_compiled(&cursor, era, &hash);
        stepped &= cursor.pc != 0;
    }
    return stepped ? hash : 0;
}

// JDK 17's Shenandoah counts no collections, and so has no eras.
uint64_t fingerprint_of_stack(JNIEnv *env)
{
    if (!layout || (hotspot->collects_concurrently && hotspot->collections[0] == 0))
        return 0;
    uint64_t era = present_era();
    uint64_t hash = hash_frames(env, LEDGER_MAX_DEPTH + SPARE_FRAMES, era);
    return hash ? jvm_mix(hash + era) : 0;
}

uint64_t fingerprint_of_top(JNIEnv *env)
{
    return layout ? hash_frames(env, TOP_FRAMES, present_era()) : 0;
}
