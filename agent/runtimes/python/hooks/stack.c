// Only a thread itself changes its chain of frames, and the chain is whole whenever the interpreter
// calls out. So a hook may read it with or without the GIL, but not from a signal handler.
#include "runtimes/python/hooks/stack.h"

#include "preload/stack/capture.h"
#include "preload/stack/frames.h"
#include "preload/stack/walk.h"
#include "runtimes/python/hooks/code.h"

// The evaluator's own frames come between the others.
enum { MAX_LINKS = 2 * LEDGER_MAX_DEPTH + 2 };

struct chain {
    const void *frame;
    const void *cframe;
};

struct script_frame {
    uintptr_t anchor; // An address in the native frame that runs it.
    uint32_t id;
};

static __attribute__((noinline)) bool was_called_by_interpreter(uint32_t site)
{
    uint32_t frames[LEDGER_MAX_DEPTH];
    struct site_key key = sites_key_of(journal_site(site), frames);
    if (key.flags & (SITE_IN_HANDLER | SITE_OVERFLOW))
        return false;
    for (uint32_t i = 0; i < key.depth; i++)
        if (frames_module(frames[i]) == python.module)
            return true;
    // Generated code, or a deep library, may hide the interpreter.
    return python.is_program && key.flags & SITE_TRUNCATED;
}

ALWAYS_INLINE bool may_read(uint32_t site)
{
    static PER_PROCESS _Atomic uint32_t answers[2048]; // A site, and a bit for the answer.
    _Atomic uint32_t *place = &answers[site % COUNT_OF(answers)];
    uint32_t answer = load_relaxed(place);
    if (unlikely(answer >> 1 != site)) {
        answer = site << 1 | was_called_by_interpreter(site);
        store_relaxed(place, answer);
    }
    return answer & 1;
}

// Finalisation frees the states of threads that still run, though not their frames. So nothing
// that is read from a state is used until it is known that finalisation had not begun. A program
// may also lend a state to another thread, or delete it from one.
ALWAYS_INLINE struct chain find_chain(const struct thread *thread)
{
    const struct python_layout *layout = &python.layout;
    const void *state = python.is_finalising() ? NULL : python.thread_state();
    if (!state || PY_FIELD(uintptr_t, state, layout->state_thread) != thread->control_block)
        return (struct chain){0};
    struct chain chain = {layout->state_frame ? PY_FIELD(void *, state, layout->state_frame) : NULL,
                          layout->state_cframe ? PY_FIELD(void *, state, layout->state_cframe)
                                               : NULL};
    atomic_thread_fence(memory_order_acquire);
    if (python.is_finalising() ||
        (layout->state_cframe && !bounds_contain(&thread->stack, chain.cframe)))
        return (struct chain){0};
    if (chain.cframe && !layout->state_frame)
        chain.frame = PY_FIELD(void *, chain.cframe, layout->cframe_frame);
    return chain;
}

// 3.14 keeps a tag in the pointer.
ALWAYS_INLINE const void *code_of(const struct python_layout *layout, const void *frame)
{
    return (const void *)(PY_FIELD(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)3);
}

ALWAYS_INLINE int owner_of(const struct python_layout *layout, const void *frame)
{
    return layout->frame_owner ? PY_FIELD(uint8_t, frame, layout->frame_owner) : 0;
}

// What an evaluator's own frame holds may differ from call to call, so it counts only as a link.
uint64_t python_stack_key(struct thread *thread, uint32_t site)
{
    const void *frame = may_read(site) ? find_chain(thread).frame : NULL;
    if (!frame)
        return 0;
    const struct python_layout layout = python.layout; // So that it stays in registers.
    uint64_t key = thread->owner_site + 1;
    for (int links = 0; frame && links < MAX_LINKS; links++) {
        key = hash_word(key << 32 | key >> 32);
        // An index and the low half of a pointer say as much.
        if (owner_of(&layout, frame) < PY_FRAME_OF_EVALUATOR)
            key += code_identity(code_of(&layout, frame)) +
                   PY_FIELD(uint32_t, frame, layout.frame_instruction);
        frame = PY_FIELD(void *, frame, layout.frame_previous);
    }
    key = key << 32 | key >> 32; // The site is added to the half that the instruction was not.
    return key | !key;
}

// Zero for a frame that `traceback` leaves out, as it has not yet begun.
static uint32_t name_frame(const void *frame)
{
    const struct python_layout *layout = &python.layout;
    const char *code = code_of(layout, frame);
    if (!layout->code_first_traceable)
        return code_frame(code, 2L * PY_FIELD(int, frame, layout->frame_instruction));
    ptrdiff_t offset =
        PY_FIELD(const char *, frame, layout->frame_instruction) - (code + layout->code_bytes);
    bool has_begun = owner_of(layout, frame) == PY_FRAME_OF_GENERATOR ||
                     offset >= 2L * PY_FIELD(int, code, layout->code_first_traceable);
    return has_begun ? code_frame(code, offset) : 0;
}

// Each call of the evaluator runs one or more frames, and has left something on the C stack: from
// 3.12 a frame of its own, before that a cframe. Returns how many frames there are, and whether
// more.
static uint32_t read_frames(const struct thread *thread, struct script_frame *out, bool *truncated)
{
    const struct python_layout *layout = &python.layout;
    struct chain chain = find_chain(thread);
    uint32_t count = 0;
    uint32_t anchored = 0;
    for (int links = 0; chain.frame && links < MAX_LINKS && count < LEDGER_MAX_DEPTH; links++) {
        const void *anchor = NULL;
        uint32_t id = 0;
        if (owner_of(layout, chain.frame) >= PY_FRAME_OF_EVALUATOR)
            anchor = chain.frame;
        else if ((id = name_frame(chain.frame)))
            out[count++] = (struct script_frame){UINTPTR_MAX, id};
        if ((layout->frame_is_entry ? PY_FIELD(bool, chain.frame, layout->frame_is_entry)
                                    : !layout->frame_owner) &&
            bounds_contain(&thread->stack, chain.cframe)) {
            anchor = chain.cframe;
            chain.cframe = PY_FIELD(void *, anchor, layout->cframe_previous);
        }
        while (anchor && anchored < count)
            out[anchored++].anchor = (uintptr_t)anchor;
        chain.frame = PY_FIELD(void *, chain.frame, layout->frame_previous);
    }
    *truncated = chain.frame != NULL;
    return count;
}

// Of the interpreter's own frames, only those that other code has called tell a reader anything.
static bool is_shown(const struct trace *trace, uint32_t at)
{
    return !python.is_alone || frames_module(trace->frames[at]) != python.module ||
           (at + 1 < trace->depth && frames_module(trace->frames[at + 1]) != python.module);
}

uint32_t python_continue_site(struct thread *thread, const uintptr_t *frame, enum kind kind,
                              uint32_t site)
{
    struct script_frame scripts[LEDGER_MAX_DEPTH];
    bool truncated = false;
    uint32_t count = read_frames(thread, scripts, &truncated);
    if (count == 0)
        return site;
    struct walk_place places[LEDGER_MAX_DEPTH];
    walk_stack_with_places(thread, frame, places);
    const struct trace *trace = &thread->trace;

    uint32_t frames[LEDGER_MAX_DEPTH];
    struct site_key key = sites_key_of(journal_site(site), frames);
    key.depth = 0;
    uint32_t native = 0;
    uint32_t script = 0;
    // Nothing outside the outermost frame of a chain that was cut short may follow it.
    while (key.depth < LEDGER_MAX_DEPTH &&
           (script < count || (native < trace->depth && !truncated))) {
        if (native == trace->depth ||
            (script < count && scripts[script].anchor < places[native].stack))
            frames[key.depth++] = scripts[script++].id;
        else if (is_shown(trace, native++))
            frames[key.depth++] = trace->frames[native - 1];
    }
    key.flags |= truncated || script < count || native < trace->depth ? SITE_TRUNCATED : 0;

    // One native stack serves every Python caller, so its site names whichever owner came first.
    if (kind == KIND_HEAP) {
        key.owner = thread->owner_site;
        key.acquirer_bytes = 0;
        if (!key.owner)
            capture_claim(thread, frame, &key);
    }
    return sites_intern(thread, key);
}
