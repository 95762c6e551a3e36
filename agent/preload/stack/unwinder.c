#include "preload/stack/unwinder.h"

#include "preload/stack/cfi.h"

enum { WORD_BYTES = sizeof(uintptr_t), MAX_OFFSET_WORDS = 1 << 27, MAX_BP_DEPTH = 1 << 13 };

static bool is(struct cfi_value value, enum cfi_form form, unsigned base, int64_t offset)
{
    return value.form == form && value.base == base && value.offset == offset;
}

static enum step step_of(const struct cfi_row *row, int64_t gap)
{
    struct cfi_value cfa = row->cfa;
    if (row->return_address.form == CFI_UNDEFINED)
        return STEP_OUTERMOST;
    if (is(cfa, CFI_AT_REGISTER, ARCH_DWARF_SP, ARCH_SIGNAL_SP) &&
        is(row->return_address, CFI_AT_REGISTER, ARCH_DWARF_SP, ARCH_SIGNAL_PC))
        return STEP_SIGNAL;
    if (cfa.offset % WORD_BYTES != 0 || cfa.offset / WORD_BYTES <= -MAX_OFFSET_WORDS ||
        cfa.offset / WORD_BYTES >= MAX_OFFSET_WORDS)
        return STEP_UNKNOWN;
    bool is_from_sp = cfa.form == CFI_IS_REGISTER && cfa.base == ARCH_DWARF_SP;
    if (ARCH_HAS_LINK_REGISTER && row->return_address.form == CFI_UNCHANGED && is_from_sp)
        return STEP_LEAF;
    if (!is(row->return_address, CFI_AT_CFA, 0, -WORD_BYTES * (gap + 1)))
        return STEP_UNKNOWN;
    if (is_from_sp)
        return STEP_FROM_SP;
    if (cfa.form == CFI_IS_REGISTER && cfa.base == ARCH_DWARF_FP)
        return STEP_FROM_BP;
    bool realigned = cfa.form == CFI_AT_REGISTER && cfa.base == ARCH_DWARF_FP &&
                     is(row->frame_pointer, CFI_AT_REGISTER, ARCH_DWARF_FP, 0);
    return realigned ? STEP_REALIGNED : STEP_UNKNOWN;
}

static uint64_t bp_depth_of(struct cfi_value saved, int64_t gap)
{
    int64_t depth = -(saved.offset / WORD_BYTES) - gap;
    if (saved.form == CFI_UNCHANGED)
        return RULE_BP_UNCHANGED;
    bool fits = saved.offset % WORD_BYTES == 0 && depth > RULE_BP_LOST && depth < MAX_BP_DEPTH;
    return saved.form == CFI_AT_CFA && fits ? (uint64_t)depth : RULE_BP_LOST;
}

struct frame_rule unwinder_learn(uintptr_t return_address, const void *eh_frame_header)
{
    struct cfi_row row;
    if (!cfi_find_row(eh_frame_header, return_address - 1, ARCH_DWARF_FP, &row))
        return (struct frame_rule){.step = arch_is_signal_return(return_address) ? STEP_SIGNAL
                                                                                 : STEP_UNKNOWN};
    struct frame_rule rule = {row.cfa.offset / WORD_BYTES};
#if ARCH_HAS_LINK_REGISTER
    if (row.return_address.form == CFI_AT_CFA)
        rule.gap = -row.return_address.offset / WORD_BYTES - 1;
#endif
    rule.step = step_of(&row, rule_gap(rule));
    rule.bp_depth = bp_depth_of(row.frame_pointer, rule_gap(rule));
    return rule;
}
