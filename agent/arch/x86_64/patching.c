// A patch is a jump of five bytes to a stub, which jumps on to the replacement. The instructions
// that it overwrites follow in the stub, and end in a jump back. An endbr64 stays where it is.
#include "arch/patching.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum { JUMP_BYTES = 5, SHORT_JUMP_REACH = 128, TRAP = 0xcc };

static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};

struct instruction {
    ZydisDecodedInstruction decoded;
    const uint8_t *bytes;
    uint64_t end;
    enum arch_use use;
    uint64_t target;
};

static bool decode(struct arch_code code, size_t at, struct instruction *instruction)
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
        if (!decode(code, at, &instruction)) {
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

struct stub {
    struct arch_patch *patch;
    uint64_t start;
    bool out_of_reach;
};

static uint64_t here(const struct stub *stub)
{
    return stub->start + stub->patch->stub_count;
}

static uint8_t *put(struct stub *stub, const void *bytes, size_t count)
{
    uint8_t *place = memcpy(stub->patch->stub + stub->patch->stub_count, bytes, count);
    stub->patch->stub_count += count;
    return place;
}

static void aim(struct stub *stub, uint8_t *field, uint64_t from, uint64_t to)
{
    int32_t distance = (int32_t)(to - from);
    stub->out_of_reach |= from + (uint64_t)distance != to;
    memcpy(field, &distance, sizeof distance);
}

// An instruction that ends with its distance from `target`.
static void put_relative(struct stub *stub, const char *opcode, uint64_t target)
{
    put(stub, opcode, strlen(opcode));
    uint8_t *field = put(stub, &(int32_t){0}, sizeof(int32_t));
    aim(stub, field, here(stub), target);
}

#define JUMP "\xe9"
#define JUMP_THROUGH "\xff\x25"
#define PUSH_FROM "\xff\x35"
#define PUSH_RBP "\x55"

// A stub starts with these.
struct constants {
    struct arch_probe probe;
    uint64_t probe_address;
    uint64_t replacement;
    uint64_t resumption;
};
#define CONSTANT(stub, name) ((stub)->start + offsetof(struct constants, name))

// The callee returns into the function itself, for which there is unwind information.
static const char *move_call(struct stub *stub, const struct instruction *call)
{
    if (call->use == ARCH_USE_NONE)
        return "starts with an indirect call";
    put_relative(stub, PUSH_FROM, CONSTANT(stub, resumption));
    put_relative(stub, call->use == ARCH_USE_CALL ? JUMP : JUMP_THROUGH, call->target);
    return NULL;
}

static const char *move(struct stub *stub, const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_CALL)
        return move_call(stub, instruction);
    if (instruction->use != ARCH_USE_JUMP) {
        uint8_t *copy = put(stub, instruction->bytes, decoded->length);
        if (instruction->use == ARCH_USE_ADDRESS)
            aim(stub, copy + decoded->raw.disp.offset, here(stub), instruction->target);
        return NULL;
    }
    unsigned conditional = decoded->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_JMP)
        put_relative(stub, JUMP, instruction->target);
    else if ((decoded->opcode & 0xf0) == conditional)
        put_relative(stub, (char[]){0x0f, (char)(0x80 | (decoded->opcode & 0x0f)), 0},
                     instruction->target);
    else
        return "starts with a branch that cannot be moved";
    return NULL;
}

static const char *move_start(struct stub *stub, struct arch_code code, bool checks_returns)
{
    struct instruction instruction;
    bool has_left = false;
    size_t *count = &stub->patch->count;
    for (; *count < JUMP_BYTES; *count += instruction.decoded.length) {
        if (!decode(code, *count, &instruction))
            return "is too short";
        ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
        const char *obstacle = NULL;
        if (mnemonic == ZYDIS_MNEMONIC_CALL && checks_returns)
            obstacle = "starts with a call, and the program has a shadow stack";
        else if (!has_left)
            obstacle = move(stub, &instruction);
        else if (mnemonic != ZYDIS_MNEMONIC_NOP && mnemonic != ZYDIS_MNEMONIC_INT3)
            obstacle = "is too short";
        if (obstacle)
            return obstacle;
        has_left |= mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_JMP;
    }
    put_relative(stub, JUMP, code.address + *count);
    return NULL;
}

const char *arch_make_patch(struct arch_code function, const struct arch_detour *detour,
                            struct arch_patch *patch)
{
    size_t kept =
        function.count >= sizeof endbr64 && !memcmp(function.bytes, endbr64, sizeof endbr64)
            ? sizeof endbr64
            : 0;
    struct arch_code code = {function.bytes + kept, function.count - kept, function.address + kept};
    *patch = (struct arch_patch){.address = code.address, .stub_count = sizeof(struct constants)};
    struct stub stub = {patch, detour->stub};
    memset(patch->bytes, TRAP, sizeof patch->bytes);
    patch->bytes[0] = (uint8_t)JUMP[0];
    aim(&stub, patch->bytes + 1, code.address + JUMP_BYTES, here(&stub));
    if (detour->is_probe) {
        put(&stub, PUSH_RBP, strlen(PUSH_RBP));
        put_relative(&stub, PUSH_FROM, CONSTANT(&stub, probe_address));
    }
    put_relative(&stub, JUMP_THROUGH, CONSTANT(&stub, replacement));

    patch->original = here(&stub);
    put(&stub, endbr64, sizeof endbr64);
    const char *obstacle = move_start(&stub, code, detour->checks_returns);
    struct constants constants = {{patch->original, detour->detail},
                                  CONSTANT(&stub, probe),
                                  detour->replacement,
                                  code.address + patch->count};
    memcpy(patch->stub, &constants, sizeof constants);
    return !obstacle && stub.out_of_reach ? "is too far from any free memory" : obstacle;
}
