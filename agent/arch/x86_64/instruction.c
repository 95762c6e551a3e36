#include "arch/x86_64/instruction.h"

enum { SHORT_JUMP_REACH = 128, ENDBR64_BYTES = 4 };

bool instruction_decode(struct arch_code code, size_t at, struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    ZydisDecodedInstruction *decoded = &instruction->decoded;
    instruction->bytes = code.bytes + at;
    if (at >= code.count || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                                &decoder, NULL, instruction->bytes, code.count - at, decoded)))
        return false;
    instruction->end = code.address + at + decoded->length;
    instruction->use = ARCH_USE_NONE;
    if (decoded->raw.imm[0].is_relative) {
        instruction->use = decoded->mnemonic == ZYDIS_MNEMONIC_CALL ? ARCH_USE_CALL : ARCH_USE_JUMP;
        instruction->target = instruction->end + (uint64_t)decoded->raw.imm[0].value.s;
    } else if (decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
        instruction->use = ARCH_USE_ADDRESS;
        instruction->target = instruction->end + (uint64_t)decoded->raw.disp.value;
    }
    return true;
}

void arch_visit_references(struct arch_code code, arch_reference_visitor *visit, void *context)
{
    struct instruction instruction;
    const ZydisDecodedInstruction *decoded = &instruction.decoded;
    for (size_t at = 0; at < code.count;) {
        if (!instruction_decode(code, at, &instruction)) {
            at++;
            continue;
        }
        at += decoded->length;
        // Code that is not position-independent names addresses outright.
        if (instruction.use != ARCH_USE_NONE)
            visit(instruction.target, instruction.use, context);
        else if (decoded->mnemonic == ZYDIS_MNEMONIC_JMP && decoded->raw.disp.size == 32)
            visit((uint64_t)decoded->raw.disp.value, ARCH_USE_ADDRESS, context);
        else if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV && decoded->raw.imm[0].size >= 32)
            visit(decoded->raw.imm[0].value.u, ARCH_USE_ADDRESS, context);
    }
}

bool arch_may_branch_to(struct arch_code code, const struct arch_targets *targets)
{
    for (uint64_t near = 0; near < code.count + 2UL * SHORT_JUMP_REACH; near += 8) {
        uint64_t at = code.address - SHORT_JUMP_REACH + near - targets->start;
        if (at < targets->count && targets->bits[at / 8])
            return true;
    }
    int32_t distance = 0;
    for (size_t end = JUMP_BYTES; end <= code.count; end++) {
        memcpy(&distance, code.bytes + end - sizeof distance, sizeof distance);
        if (arch_is_target(targets, code.address + end + (uint64_t)distance))
            return true;
    }
    return false;
}

bool instruction_leaves(const struct instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_JMP;
}

bool instruction_is_padding(const struct instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3;
}

// The function's own patch may need its first bytes.
uint64_t arch_find_relay(struct arch_code function)
{
    struct instruction instruction;
    size_t unreachable = SIZE_MAX;
    for (size_t at = 0; at < function.count; at += instruction.decoded.length) {
        if (!instruction_decode(function, at, &instruction))
            return 0;
        if (!instruction_is_padding(&instruction))
            unreachable =
                instruction_leaves(&instruction) ? at + instruction.decoded.length : SIZE_MAX;
    }
    size_t place = function.count - JUMP_BYTES;
    bool fits = function.count >= ENDBR64_BYTES + 2UL * JUMP_BYTES && place >= unreachable;
    return fits ? function.address + place : 0;
}
