#include "arch/x86_64/start.h"

// Sets of general registers, by their numbers.
struct usage {
    unsigned needed; // Their values at the entry.
    unsigned pushed;
    unsigned frames; // They hold a copy of the stack pointer.
};

static unsigned bit_of(ZydisRegister name)
{
    name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64 ? 1U << ZydisRegisterGetId(name) : 0;
}

static unsigned registers_of(const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return bit_of(operand->mem.base) | bit_of(operand->mem.index);
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? bit_of(operand->reg.value) : 0;
}

// Whether the register may be changed. If so, it may not be again.
static bool claim(struct usage *usage, unsigned bit)
{
    bool is_free = bit & (usage->pushed | ~usage->needed);
    usage->needed |= bit;
    usage->frames &= ~bit;
    return is_free;
}

static bool is_undoable_move(const ZydisDecodedOperand *operands, struct usage *usage)
{
    const ZydisDecodedOperand *to = &operands[0];
    unsigned bit = registers_of(to);
    usage->needed |= registers_of(&operands[1]);
    if (to->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return bit && bit == usage->frames && !to->mem.index && to->mem.disp.value < 0;
    if (to->size < 32 || bit == bit_of(ZYDIS_REGISTER_RSP) || !claim(usage, bit))
        return false;
    if (operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
        operands[1].reg.value == ZYDIS_REGISTER_RSP)
        usage->frames = bit;
    return true;
}

// It may grow the stack, write to its own frame, set flags, or fill a register whose value is
// pushed or not needed.
static bool is_undoable(const struct instruction *instruction, struct usage *usage)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {0};
    ZydisDecoderDecodeFull(&decoder, instruction->bytes, instruction->decoded.length, &decoded,
                           operands);
    unsigned first = registers_of(&operands[0]);
    unsigned second = registers_of(&operands[1]);
    bool is_stack = first == bit_of(ZYDIS_REGISTER_RSP);
    bool is_whole = operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[0].size >= 32;
    bool is_alone = is_whole && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER && first == second;
    switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_NOP:
        return true;
    case ZYDIS_MNEMONIC_PUSH:
        usage->pushed |= first;
        return is_whole && !is_stack && (decoded.opcode & ~7) == 0x50;
    case ZYDIS_MNEMONIC_SUB:
        return is_whole && is_stack && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_CMP:
        usage->needed |= first | second;
        return true;
    case ZYDIS_MNEMONIC_XOR:
        return is_alone && !is_stack && claim(usage, first);
    case ZYDIS_MNEMONIC_AND: // These two tidy an int, which does no harm twice.
        is_whole &= operands[0].size == 32 && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        return is_whole && !is_stack && claim(usage, first);
    case ZYDIS_MNEMONIC_MOVSXD:
        return is_alone ? !is_stack && claim(usage, first) : is_undoable_move(operands, usage);
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_LEA:
        return is_undoable_move(operands, usage);
    default:
        return false;
    }
}

void start_read(struct start *start, unsigned arguments)
{
    static const ZydisRegister passed[ARCH_PROBE_ARGUMENTS] = {
        ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDX,
        ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9};
    struct usage usage = {0};
    for (unsigned i = 0; i < arguments; i++)
        usage.needed |= bit_of(passed[i]);
    if (start->code.count > ARCH_MAX_PATCH_BYTES)
        start->code.count = ARCH_MAX_PATCH_BYTES;
    bool has_left = false;
    for (size_t i = 0; i < ARCH_MAX_PATCH_BYTES; start->count = ++i) {
        struct instruction *next = &start->instructions[i];
        if (!instruction_decode(start->code, start->offsets[i], next) ||
            (has_left && !instruction_is_padding(next)))
            break;
        start->offsets[i + 1] = start->offsets[i] + next->decoded.length;
        start->undoable += start->undoable == i && is_undoable(next, &usage);
        start->reachable += !has_left;
        has_left |= instruction_leaves(next);
    }
    start->fixed = start->count && start->instructions->decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
}
