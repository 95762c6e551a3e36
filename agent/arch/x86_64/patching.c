// A patch is a jump of five bytes to a stub, which jumps on to the replacement. The function's
// first instructions follow in the stub, and end in a jump back.
//
// A debugger goes by the file, so it may write a trap at the start of any instruction that the
// jump covers. The jump is therefore one of these:
// - It covers one instruction, if need be as a jump of two bytes to a relay. Then it can also be
//   taken out and put back while threads run.
// - Its stub lies at such a distance that those bytes are traps already. That can be arranged for
//   the two low bytes; prefixes, which the processor ignores, move the high ones to a safe place.
#include "arch/x86_64/start.h"

enum {
    SHORT_JUMP_BYTES = 2,
    MAX_PREFIXES = ZYDIS_MAX_INSTRUCTION_LENGTH - JUMP_BYTES,
    CS_PREFIX = 0x2e,
    TRAP = 0xcc,
};

static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};

struct shape {
    size_t kept;     // Instructions before the jump.
    size_t prefixes; // Of the jump.
    uint64_t relay;  // If set, the jump is short.
    size_t past;     // The first instruction that it does not cover.
    size_t end;      // The offset of the jump's end.
    unsigned traps;  // A bit for each byte of its distance that a debugger may overwrite.
    bool is_switch;
};

static size_t jump_bytes(struct shape shape)
{
    return shape.relay ? SHORT_JUMP_BYTES : JUMP_BYTES;
}

static bool complete_shape(const struct start *start, struct shape *shape)
{
    const size_t *offsets = start->offsets;
    uint64_t address = start->code.address;
    shape->end = offsets[shape->kept] + shape->prefixes + jump_bytes(*shape);
    size_t distance = shape->end - jump_bytes(*shape) + 1;
    for (shape->past = shape->kept; offsets[shape->past] < shape->end; shape->past++) {
        if (shape->past == start->count)
            return false;
        if (shape->past < start->reachable && offsets[shape->past] >= distance)
            shape->traps |= 1U << (offsets[shape->past] - distance);
    }
    shape->is_switch = !shape->prefixes && shape->past == shape->kept + 1 &&
                       arch_can_switch(address + offsets[shape->kept], jump_bytes(*shape));
    uint64_t to_relay = shape->relay - (address + shape->end);
    return !shape->relay || (shape->is_switch && shape->kept < start->reachable &&
                             to_relay == (uint64_t)(int8_t)to_relay);
}

static uint64_t place_stub(const struct arch_detour *detour, uint64_t from, unsigned traps)
{
    for (uint64_t at = 0, skip = 0; (at = detour->find_room(detour->context, at + skip));) {
        if (traps & 2 && (uint8_t)((at - from) >> 8) != TRAP)
            skip = (uint16_t)((TRAP << 8) - (at - from));
        else if (traps & 1 && (uint8_t)(at - from) != TRAP)
            skip = (uint8_t)(TRAP - (at - from));
        else if (!arch_can_switch(at, SHORT_JUMP_BYTES))
            skip = 1;
        else
            return at;
    }
    return 0;
}

// A stub ends with these.
struct constants {
    struct arch_probe probe;
    uint64_t probe_address;
    uint64_t replacement;
    uint64_t resumption;
};
enum { STUB_CODE_BYTES = ARCH_MAX_STUB_BYTES - sizeof(struct constants) };
#define CONSTANT(stub, name) \
    ((stub)->patch->stub_address + STUB_CODE_BYTES + offsetof(struct constants, name))

struct stub {
    struct arch_patch *patch;
    const struct start *start;
    const struct arch_detour *detour;
    size_t count;
    const char *obstacle;
};

static uint64_t here(const struct stub *stub)
{
    return stub->patch->stub_address + stub->count;
}

static uint8_t *put(struct stub *stub, const void *bytes, size_t count)
{
    if (stub->count + count > STUB_CODE_BYTES) {
        stub->obstacle = "starts with too much that has to be moved";
        stub->count = 0;
    }
    uint8_t *place = memcpy(stub->patch->stub + stub->count, bytes, count);
    stub->count += count;
    return place;
}

static void aim(struct stub *stub, uint8_t *field, uint64_t from, uint64_t to)
{
    int32_t distance = (int32_t)(to - from);
    if (from + (uint64_t)distance != to)
        stub->obstacle = "is too far from any free memory";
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
#define SHORT_JUMP "\xeb"
#define JUMP_THROUGH "\xff\x25"
#define PUSH_FROM "\xff\x35"
#define PUSH_RBP "\x55"
#define ADD_TO_RSP "\x48\x81\xc4"
#define SHORT_NOP "\x66\x90"

// The callee returns into the function itself, for which there is unwind information.
static void move_call(struct stub *stub, const struct instruction *call, bool is_last)
{
    if (stub->detour->checks_returns)
        stub->obstacle = "starts with a call, and the program has a shadow stack";
    else if (call->use == ARCH_USE_NONE || !is_last)
        stub->obstacle = "starts with an indirect call";
    put_relative(stub, PUSH_FROM, CONSTANT(stub, resumption));
    put_relative(stub, call->use == ARCH_USE_CALL ? JUMP : JUMP_THROUGH, call->target);
}

static void move_branch(struct stub *stub, const struct instruction *branch)
{
    const ZydisDecodedInstruction *decoded = &branch->decoded;
    unsigned conditional = decoded->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_JMP)
        put_relative(stub, JUMP, branch->target);
    else if ((decoded->opcode & 0xf0) == conditional)
        put_relative(stub, (char[]){0x0f, (char)(0x80 | (decoded->opcode & 0x0f)), 0},
                     branch->target);
    else
        stub->obstacle = "starts with a branch that cannot be moved";
}

// Copies the instructions from `first` up to `past`, and goes on from there in the function.
static void put_copies(struct stub *stub, size_t first, size_t past)
{
    const struct start *start = stub->start;
    for (size_t i = first; i < past && i < start->reachable; i++) {
        const struct instruction *instruction = &start->instructions[i];
        const ZydisDecodedInstruction *decoded = &instruction->decoded;
        if (decoded->mnemonic == ZYDIS_MNEMONIC_CALL) {
            move_call(stub, instruction, i + 1 == past);
        } else if (instruction->use == ARCH_USE_JUMP) {
            move_branch(stub, instruction);
        } else {
            uint8_t *copy = put(stub, instruction->bytes, decoded->length);
            if (instruction->use == ARCH_USE_ADDRESS)
                aim(stub, copy + decoded->raw.disp.offset, here(stub), instruction->target);
        }
    }
    put_relative(stub, JUMP, start->code.address + start->offsets[past]);
}

static void put_undoing(struct stub *stub, size_t kept)
{
    enum { PUSH_TO_POP = 8 };
    while (kept--) {
        const struct instruction *instruction = &stub->start->instructions[kept];
        const ZydisDecodedInstruction *decoded = &instruction->decoded;
        if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH) {
            put(stub, instruction->bytes, decoded->length)[decoded->length - 1] += PUSH_TO_POP;
        } else if (decoded->mnemonic == ZYDIS_MNEMONIC_SUB) {
            put(stub, ADD_TO_RSP, strlen(ADD_TO_RSP));
            put(stub, &(int32_t){(int32_t)decoded->raw.imm[0].value.s}, sizeof(int32_t));
        }
    }
}

// A short jump over a copy of what the patch covers.
static void put_switch(struct stub *stub, struct shape shape)
{
    struct arch_patch *patch = stub->patch;
    uint8_t *jump = put(stub, SHORT_JUMP, SHORT_JUMP_BYTES);
    put_copies(stub, shape.kept, shape.past);
    jump[1] = (uint8_t)(stub->count - SHORT_JUMP_BYTES);
    patch->bypass = arch_make_switch(
        (struct arch_code){jump, SHORT_JUMP_BYTES, patch->stub_address}, SHORT_NOP);
}

static void put_patch(struct stub *stub, struct shape shape)
{
    struct arch_patch *patch = stub->patch;
    struct arch_code code = stub->start->code;
    size_t spared = shape.kept ? 1 : 0;
    patch->address = code.address + spared;
    patch->count = stub->start->offsets[shape.past] - spared;
    memcpy(patch->bytes, code.bytes + spared, patch->count);
    size_t at = shape.end - jump_bytes(shape);
    uint8_t *jump = patch->bytes + at - spared;
    memset(jump - shape.prefixes, CS_PREFIX, shape.prefixes);
    uint64_t end = code.address + shape.end;
    if (shape.relay) {
        jump[0] = (uint8_t)*SHORT_JUMP;
        jump[1] = (uint8_t)(shape.relay - end);
        patch->relay_address = shape.relay;
        end = shape.relay + JUMP_BYTES;
    }
    uint8_t *far = shape.relay ? patch->relay : jump;
    *far = (uint8_t)*JUMP;
    aim(stub, far + 1, end, patch->stub_address);
    if (shape.is_switch && !stub->detour->may_be_unloaded)
        patch->bypass = arch_make_switch(
            (struct arch_code){jump, jump_bytes(shape), code.address + at}, code.bytes + at);
    else
        put_switch(stub, shape);
}

static const char *make(const struct start *start, struct shape shape,
                        const struct arch_detour *detour, struct arch_patch *patch)
{
    *patch = (struct arch_patch){
        .stub_address = place_stub(detour, start->code.address + shape.end, shape.traps)};
    struct stub stub = {patch, start, detour};
    put_patch(&stub, shape);
    put_undoing(&stub, shape.kept);
    if (detour->is_probe) {
        put(&stub, PUSH_RBP, strlen(PUSH_RBP));
        put_relative(&stub, PUSH_FROM, CONSTANT(&stub, probe_address));
    }
    put_relative(&stub, JUMP_THROUGH, CONSTANT(&stub, replacement));

    patch->original = here(&stub);
    put(&stub, endbr64, sizeof endbr64);
    put_copies(&stub, start->fixed, shape.past);
    struct constants constants = {{patch->original, detour->detail},
                                  CONSTANT(&stub, probe),
                                  detour->replacement,
                                  start->code.address + start->offsets[shape.past]};
    memcpy(patch->stub + STUB_CODE_BYTES, &constants, sizeof constants);
    return patch->stub_address ? stub.obstacle : "is too far from any free memory";
}

// What a shape offers, the best first. A uprobe needs an instruction to be kept.
static const struct merit {
    bool is_switch;
    int relay; // Which of the detour's, from 1.
    bool bears_uprobes;
    bool bears_breakpoints;
} merits[] = {
    {true, 0, true, true},    {true, 1, true, true},   {true, 2, true, true},
    {false, 0, true, true},   {false, 0, false, true}, {false, 0, true, false},
    {false, 0, false, false},
};

// Returns whether there is such a patch. Otherwise it may set `obstacle`.
static bool make_with(const struct merit *merit, const struct start *start,
                      const struct arch_detour *detour, struct arch_patch *patch,
                      const char **obstacle)
{
    enum { LOW_BYTES = 3 };
    uint64_t relay = merit->relay ? detour->relays[merit->relay - 1] : 0;
    for (size_t prefixes = 0; prefixes <= MAX_PREFIXES; prefixes++)
        for (size_t kept = merit->bears_uprobes ? 1 : start->fixed; kept <= start->undoable;
             kept++) {
            struct shape shape = {kept, prefixes, relay};
            if (!complete_shape(start, &shape) || (merit->is_switch && !shape.is_switch))
                continue;
            shape.traps = merit->bears_breakpoints ? shape.traps : 0;
            if (shape.traps & ~LOW_BYTES)
                continue;
            *obstacle = make(start, shape, detour, patch);
            if (!*obstacle)
                return true;
        }
    return false;
}

const char *arch_make_patch(struct arch_code function, const struct arch_detour *detour,
                            struct arch_patch *patch)
{
    struct start start = {function};
    start_read(&start, detour->arguments);
    const char *obstacle = "is too short";
    for (size_t i = 0; i < sizeof merits / sizeof *merits; i++)
        if (make_with(&merits[i], &start, detour, patch, &obstacle))
            break;
    return obstacle;
}
