// A patch is one branch to a stub, which jumps on to the replacement. The function's first
// instructions follow in the stub, and then a branch back. The branch takes the place of the second
// instruction if the first can be undone. A `bti`, or signing the return address, must stay first.
#include "arch/patching.h"

#include <string.h>

enum { BYTES = sizeof(uint32_t), REGISTER_MASK = 31, X16 = 16, X17 = 17, PAGE_BITS = 12 };

#define BRANCH 0x14000000U
#define BRANCH_TO_X16 0xd61f0200U
#define LOAD_LITERAL 0x58000000U
#define NOP 0xd503201fU
#define ADD_TO_SP 0x910003ffU

enum form { CALL, JUMP, CONDITIONAL, ADDRESS, PAGE, LITERAL, FORM_COUNT };

// The instructions that name an address, and the field that holds its distance.
static const struct {
    uint32_t mask;
    uint32_t value;
    enum form form;
    unsigned shift;
    unsigned bits;
} encodings[] = {
    {0xfc000000, 0x94000000, CALL, 0, 26},        // bl
    {0xfc000000, BRANCH, JUMP, 0, 26},            // b
    {0xff000000, 0x54000000, CONDITIONAL, 5, 19}, // b.cond
    {0x7e000000, 0x34000000, CONDITIONAL, 5, 19}, // cbz, cbnz
    {0x7e000000, 0x36000000, CONDITIONAL, 5, 14}, // tbz, tbnz
    {0x9f000000, 0x10000000, ADDRESS, 5, 19},     // adr
    {0x9f000000, 0x90000000, PAGE, 5, 19},        // adrp
    {0x3b000000, 0x18000000, LITERAL, 5, 19},     // ldr, ldrsw, prfm
};

struct instruction {
    uint32_t word;
    enum form form; // FORM_COUNT if it names no address.
    uint32_t field; // The mask of its distance.
    uint64_t target;
};

static struct instruction decode(struct arch_code code, size_t at)
{
    struct instruction result = {.form = FORM_COUNT};
    memcpy(&result.word, code.bytes + at, BYTES);
    for (size_t i = 0; i < sizeof encodings / sizeof *encodings; i++) {
        if ((result.word & encodings[i].mask) != encodings[i].value)
            continue;
        uint64_t sign = 1UL << (encodings[i].bits - 1);
        result.form = encodings[i].form;
        result.field = (uint32_t)(2 * sign - 1) << encodings[i].shift;
        uint64_t distance =
            ((((result.word & result.field) >> encodings[i].shift) ^ sign) - sign) * 4;
        if (result.form == ADDRESS || result.form == PAGE)
            distance += result.word >> 29 & 3;
        unsigned scale = result.form == PAGE ? PAGE_BITS : 0;
        result.target = (((code.address + at) >> scale) + distance) << scale;
        break;
    }
    return result;
}

static enum arch_use use_of(enum form form)
{
    if (form == CALL)
        return ARCH_USE_CALL;
    if (form == JUMP || form == CONDITIONAL)
        return ARCH_USE_JUMP;
    return form == ADDRESS || form == LITERAL ? ARCH_USE_ADDRESS : ARCH_USE_NONE;
}

// Most addresses are made in two steps: adrp gives a register the page, and an add or a load the
// rest.
void arch_visit_references(struct arch_code code, arch_reference_visitor *visit, void *context)
{
    const uint32_t mask = 0xffc00000;
    const uint32_t add = 0x91000000;
    const uint32_t load = 0xf9400000;
    uint64_t pages[REGISTER_MASK + 1] = {0};
    for (size_t at = 0; at + BYTES <= code.count; at += BYTES) {
        struct instruction instruction = decode(code, at);
        uint32_t word = instruction.word;
        if (instruction.form == PAGE) {
            pages[word & REGISTER_MASK] = instruction.target;
        } else if (instruction.form != FORM_COUNT) {
            visit(instruction.target, use_of(instruction.form), context);
        } else if ((word & mask) == add || (word & mask) == load) {
            uint64_t page = pages[word >> 5 & REGISTER_MASK];
            uint64_t offset = word >> 10 & 0xfff;
            if (page)
                visit(page + offset * ((word & mask) == load ? 8 : 1), ARCH_USE_ADDRESS, context);
            pages[word & REGISTER_MASK] = 0;
        }
    }
}

bool arch_may_branch_to(struct arch_code code, const struct arch_targets *targets)
{
    for (size_t at = 0; at + BYTES <= code.count; at += BYTES) {
        struct instruction instruction = decode(code, at);
        if (use_of(instruction.form) >= ARCH_USE_JUMP &&
            arch_is_target(targets, instruction.target))
            return true;
    }
    return false;
}

// Any instruction has room for a branch that reaches a stub.
uint64_t arch_find_relay(struct arch_code function __attribute__((unused)))
{
    return 0;
}

// A stub ends with these.
struct constants {
    struct arch_probe probe;
    uint64_t probe_address;
    uint64_t replacement;
    uint64_t moved[2]; // The addresses that moved instructions name.
};
enum { STUB_CODE_BYTES = ARCH_MAX_STUB_BYTES - sizeof(struct constants) };

struct stub {
    struct arch_patch *patch;
    struct constants constants;
    size_t count;
    bool out_of_reach;
};

static uint64_t here(const struct stub *stub)
{
    return stub->patch->stub_address + stub->count;
}

static uint64_t address_of(const struct stub *stub, const void *constant)
{
    return stub->patch->stub_address + STUB_CODE_BYTES +
           (uint64_t)((const char *)constant - (const char *)&stub->constants);
}

static void put(struct stub *stub, uint32_t word)
{
    memcpy(stub->patch->stub + stub->count, &word, BYTES);
    stub->count += BYTES;
}

static uint32_t branch(struct stub *stub, uint64_t from, uint64_t to)
{
    const uint64_t reach = 1UL << 27;
    stub->out_of_reach |= to - from + reach >= 2 * reach;
    return BRANCH | (uint32_t)((to - from) % (2 * reach) / BYTES);
}

static void put_branch(struct stub *stub, uint64_t target)
{
    put(stub, branch(stub, here(stub), target));
}

static void put_load(struct stub *stub, uint32_t number, const uint64_t *constant)
{
    uint64_t place = address_of(stub, constant);
    put(stub, LOAD_LITERAL | (uint32_t)((place - here(stub)) / BYTES % (1 << 19)) << 5 | number);
}

static const char *move(struct stub *stub, struct instruction instruction, uint64_t *constant)
{
    switch (instruction.form) {
    case CALL:
        return "starts with a call";
    case LITERAL:
        return "starts with a load that cannot be moved";
    case JUMP:
        put_branch(stub, instruction.target);
        break;
    case CONDITIONAL: // It leads two instructions on, to a branch that is otherwise skipped.
        put(stub, (instruction.word & ~instruction.field) | 2 << 5);
        put_branch(stub, here(stub) + 2UL * BYTES);
        put_branch(stub, instruction.target);
        break;
    case ADDRESS:
    case PAGE:
        *constant = instruction.target;
        put_load(stub, instruction.word & REGISTER_MASK, constant);
        break;
    default:
        put(stub, instruction.word);
    }
    return NULL;
}

static bool is_bti(uint32_t word)
{
    return (word & 0xffffff3f) == 0xd503241f;
}

// paciasp or pacibsp.
static bool signs_return_address(uint32_t word)
{
    return (word & 0xffffffbf) == 0xd503233f;
}

// Whether it only sets flags, or fills a register whose value nothing needs.
static bool is_harmless(uint32_t word, unsigned arguments)
{
    enum { NONE = 32, FRAME_POINTER = 29 };
    static const struct {
        uint32_t mask;
        uint32_t value;
        unsigned source; // Where the number of the register that it reads is.
    } fillers[] = {
        {0x9f000000, 0x90000000, NONE}, // adrp
        {0xffffffe0, 0xd53bd040, NONE}, // mrs of the thread pointer
        {0x7f800000, 0x52800000, NONE}, // movz
        {0x7fe0ffe0, 0x2a0003e0, 16},   // mov
        {0xbfc00000, 0xb9400000, 5},    // ldr
    };
    uint32_t filled = word & REGISTER_MASK;
    for (size_t i = 0; i < sizeof fillers / sizeof *fillers; i++)
        if ((word & fillers[i].mask) == fillers[i].value)
            return filled >= arguments && filled < FRAME_POINTER &&
                   (fillers[i].source == NONE ||
                    (word >> fillers[i].source & REGISTER_MASK) != filled);
    return (word & 0x7f80001f) == 0x7100001f || (word & 0x7f20001f) == 0x6b00001f; // cmp
}

// The instruction that undoes this one, which may be NOP, or zero if there is none.
static uint32_t undoing_of(uint32_t word, unsigned arguments)
{
    enum { SIGN_TO_AUTHENTICATE = 0x80, IMMEDIATE = 10 };
    if (signs_return_address(word))
        return word | SIGN_TO_AUTHENTICATE;
    if ((word & 0xff8003ff) == 0xd10003ff) // sub sp, sp, N
        return ADD_TO_SP | (word & 0x007ffc00);
    if ((word & 0xffe003e0) == 0xa9a003e0) // stp A, B, [sp, -N]!
        return ADD_TO_SP | (128 - (word >> 15 & 127)) * 8 << IMMEDIATE;
    if ((word & 0xfff00fe0) == 0xf8100fe0) // str A, [sp, -N]!
        return ADD_TO_SP | (512 - (word >> 12 & 511)) << IMMEDIATE;
    return is_bti(word) || word == NOP || is_harmless(word, arguments) ? NOP : 0;
}

// Copies the instructions from `first` to the patch's, and goes on from there in the function.
static const char *put_copies(struct stub *stub, struct arch_code function, size_t first)
{
    uint64_t end = stub->patch->address + BYTES;
    const char *obstacle = NULL;
    for (size_t at = first; function.address + at < end && !obstacle; at += BYTES)
        obstacle = move(stub, decode(function, at), &stub->constants.moved[at / BYTES]);
    put_branch(stub, end);
    return obstacle;
}

// `undoing` is zero if the first instruction is the one to be overwritten.
static const char *make(struct arch_code function, uint32_t undoing,
                        const struct arch_detour *detour, struct arch_patch *patch)
{
    size_t kept = undoing ? BYTES : 0;
    if (function.count < kept + BYTES)
        return "is too short";
    *patch = (struct arch_patch){function.address + kept, BYTES,
                                 .stub_address = detour->find_room(detour->context, 0)};
    struct stub stub = {patch};
    memcpy(patch->bytes, &(uint32_t){branch(&stub, patch->address, here(&stub))}, BYTES);

    // The switch is a branch over a copy. While threads run, a branch may become only a NOP.
    put(&stub, NOP);
    put_copies(&stub, function, kept);
    memcpy(patch->stub, &(uint32_t){branch(&stub, patch->stub_address, here(&stub))}, BYTES);
    patch->bypass = arch_make_switch((struct arch_code){patch->stub, BYTES, patch->stub_address},
                                     &(uint32_t){NOP});

    if (undoing && undoing != NOP)
        put(&stub, undoing);
    if (detour->is_probe)
        put_load(&stub, X17, &stub.constants.probe_address);
    put_load(&stub, X16, &stub.constants.replacement);
    put(&stub, BRANCH_TO_X16);

    patch->original = here(&stub);
    const char *obstacle = put_copies(&stub, function, 0);
    stub.constants.probe = (struct arch_probe){patch->original, detour->detail};
    stub.constants.probe_address = address_of(&stub, &stub.constants.probe);
    stub.constants.replacement = detour->replacement;
    memcpy(patch->stub + STUB_CODE_BYTES, &stub.constants, sizeof stub.constants);
    return !obstacle && stub.out_of_reach ? "is too far from any free memory" : obstacle;
}

const char *arch_make_patch(struct arch_code function, const struct arch_detour *detour,
                            struct arch_patch *patch)
{
    uint32_t first = function.count >= BYTES ? decode(function, 0).word : 0;
    const char *obstacle = make(function, undoing_of(first, detour->arguments), detour, patch);
    bool must_stay = is_bti(first) || signs_return_address(first);
    return obstacle && !must_stay ? make(function, 0, detour, patch) : obstacle;
}
