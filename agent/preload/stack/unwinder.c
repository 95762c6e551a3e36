#include "preload/stack/unwinder.h"

#include "preload/stack/cfi.h"

#include <ucontext.h>

// The registers' numbers in DWARF.
enum { FRAME_POINTER = 6, STACK_POINTER = 7 };

enum { WORD_BYTES = sizeof(uintptr_t), MAX_OFFSET_WORDS = 1 << 27, MAX_BP_DEPTH = 1 << 13 };

static bool is(struct cfi_value value, enum cfi_form form, unsigned base, int64_t offset)
{
    return value.form == form && value.base == base && value.offset == offset;
}

static bool is_in_signal_context(struct cfi_value value, int number)
{
    return is(value, CFI_AT_REGISTER, STACK_POINTER,
              (int64_t)(offsetof(ucontext_t, uc_mcontext.gregs) + number * sizeof(greg_t)));
}

static enum step step_of(const struct cfi_row *row)
{
    struct cfi_value cfa = row->cfa;
    if (row->return_address.form == CFI_UNDEFINED)
        return STEP_OUTERMOST;
    if (is_in_signal_context(cfa, REG_RSP) && is_in_signal_context(row->return_address, REG_RIP))
        return STEP_SIGNAL;
    if (!is(row->return_address, CFI_AT_CFA, 0, -WORD_BYTES) || cfa.offset % WORD_BYTES != 0 ||
        cfa.offset / WORD_BYTES <= -MAX_OFFSET_WORDS || cfa.offset / WORD_BYTES >= MAX_OFFSET_WORDS)
        return STEP_UNKNOWN;
    if (cfa.form == CFI_IS_REGISTER && cfa.base == STACK_POINTER)
        return STEP_FROM_SP;
    if (cfa.form == CFI_IS_REGISTER && cfa.base == FRAME_POINTER)
        return STEP_FROM_BP;
    bool realigned = cfa.form == CFI_AT_REGISTER && cfa.base == FRAME_POINTER &&
                     is(row->frame_pointer, CFI_AT_REGISTER, FRAME_POINTER, 0);
    return realigned ? STEP_REALIGNED : STEP_UNKNOWN;
}

static uint64_t bp_depth_of(struct cfi_value saved)
{
    int64_t depth = -(saved.offset / WORD_BYTES);
    if (saved.form == CFI_UNCHANGED)
        return RULE_BP_UNCHANGED;
    bool fits = saved.offset % WORD_BYTES == 0 && depth > RULE_BP_LOST && depth < MAX_BP_DEPTH;
    return saved.form == CFI_AT_CFA && fits ? (uint64_t)depth : RULE_BP_LOST;
}

struct frame_rule unwinder_learn(uintptr_t return_address, const void *eh_frame_header)
{
    struct cfi_row row;
    if (!cfi_find_row(eh_frame_header, return_address - 1, FRAME_POINTER, &row))
        return (struct frame_rule){.step = STEP_UNKNOWN};
    return (struct frame_rule){row.cfa.offset / WORD_BYTES, step_of(&row),
                               bp_depth_of(row.frame_pointer)};
}
