// The inserted code has no branch and leaves the stack as it was, so the method's stack map needs
// no new frame. Its length is a multiple of four, so switches keep their padding. All that is left
// is to move every offset. Section numbers are those of the JVM Specification.
#include "runtimes/jvm/library/bytecode/code.h"

#include <stdlib.h>
#include <string.h>

enum { INSERTED_BYTES = 12, INSERTED_STACK = 5, MAX_RETURNS = 64 };

// By opcode, twenty to a line (6.5). Zero for the three whose length varies.
static const char instruction_bytes[] = "11111111111111112323"
                                        "32222211111111111111"
                                        "11111111111111222221"
                                        "11111111111111111111"
                                        "11111111111111111111"
                                        "11111111111111111111"
                                        "11111111111131111111"
                                        "11111111111113333333"
                                        "33333333320011111133"
                                        "33333553231133110433"
                                        "55";

struct method {
    struct insertion insertion;
    const uint8_t *start; // Of its bytecode.
    uint32_t returns[MAX_RETURNS];
    uint32_t return_count;
    bool has_subroutine;
    bool reassigns_argument;
    uint32_t intact_locals; // How many of `this` and the argument stay objects throughout.
};

// A jump to a return must run what is inserted before it. A jump to the start must not.
static uint32_t moved(const struct method *method, int64_t offset)
{
    uint32_t insertions = !method->insertion.at_returns;
    for (uint32_t i = 0; i < method->return_count; i++)
        insertions += method->returns[i] < offset;
    return (uint32_t)offset + insertions * INSERTED_BYTES;
}

struct input code_next_instruction(const uint8_t *start, struct input *bytecode)
{
    struct input ahead = *bytecode;
    uint32_t opcode = input_number(&ahead, 1);
    if (opcode == TABLESWITCH || opcode == LOOKUPSWITCH) {
        input_part(&ahead, (size_t)(-(ahead.next - start) & 3) + 4);
        int64_t first = (int32_t)input_number(&ahead, 4);
        int64_t words =
            opcode == TABLESWITCH ? (int32_t)input_number(&ahead, 4) - first + 1 : 2 * first;
        input_part(&ahead, (size_t)words * 4);
    } else if (opcode == WIDE) {
        input_part(&ahead, input_number(&ahead, 1) == IINC ? 4 : 2);
    } else if (opcode < sizeof instruction_bytes - 1) {
        input_part(&ahead, (size_t)(instruction_bytes[opcode] - '1'));
    } else {
        ahead.failed = true;
    }
    bytecode->failed |= ahead.failed;
    return input_part(bytecode, (size_t)(ahead.next - bytecode->next));
}

static void lose_local(struct method *method, uint32_t local)
{
    if (local < method->intact_locals)
        method->intact_locals = local;
}

static void survey_instruction(struct method *method, struct input instruction)
{
    uint32_t opcode = input_number(&instruction, 1);
    bool wide = opcode == WIDE;
    if (wide)
        opcode = input_number(&instruction, 1);
    method->has_subroutine |= opcode == JSR || opcode == JSR_W;
    if (opcode < ISTORE || opcode > ASTORE_3)
        return;
    bool is_short = opcode >= ISTORE_0;
    uint32_t local = is_short ? (opcode - ISTORE_0) % 4 : input_number(&instruction, 1 + wide);
    uint32_t store = is_short ? ISTORE + (opcode - ISTORE_0) / 4 : opcode;
    if (store == ASTORE && local == 1)
        method->reassigns_argument = true;
    else
        lose_local(method, local);
}

static bool is_reported_return(const struct method *method, uint8_t opcode)
{
    return method->insertion.at_returns && (opcode == ARETURN || opcode == RETURN);
}

static bool survey(struct method *method, struct input bytecode)
{
    while (input_left(&bytecode) > 0) {
        struct input instruction = code_next_instruction(method->start, &bytecode);
        if (instruction.failed)
            return false;
        survey_instruction(method, instruction);
        if (!is_reported_return(method, *instruction.next))
            continue;
        if (method->return_count == MAX_RETURNS)
            return false;
        method->returns[method->return_count++] = (uint32_t)(instruction.next - method->start);
    }
    if (method->has_subroutine && method->reassigns_argument)
        lose_local(method, 1); // It may hold a return address.
    return !bytecode.failed;
}

// Copies verification types (4.7.4), and returns how many at the start are of objects.
static uint32_t copy_types(struct output *output, struct input *input, const struct method *method,
                           uint32_t count)
{
    enum { OBJECT = 7, UNINITIALIZED };
    uint32_t objects = 0;
    for (uint32_t i = 0; i < count && !input->failed; i++) {
        uint32_t tag = output_copy(output, input, 1);
        objects += tag == OBJECT && objects == i;
        if (tag == OBJECT)
            output_copy(output, input, 2);
        else if (tag == UNINITIALIZED)
            output_number(output, 2, moved(method, input_number(input, 2)));
        input->failed |= tag > UNINITIALIZED;
    }
    return objects;
}

// Every frame is written in its long form, which has room for any offset.
static void copy_stack_map(struct output *output, struct input *input, struct method *method)
{
    enum { ONE_ITEM = 64, RESERVED = 128, ONE_ITEM_LONG = 247, SAME_LONG = 251, FULL = 255 };
    int64_t offset = -1;
    int64_t written = -1;
    int64_t locals = 1 + method->insertion.has_argument; // At the least.
    int64_t fewest_locals = locals;
    for (uint32_t frames = output_copy(output, input, 2); frames > 0 && !input->failed; frames--) {
        uint32_t type = input_number(input, 1);
        input->failed |= type >= RESERVED && type < ONE_ITEM_LONG;
        offset += 1 + (type < RESERVED ? type % ONE_ITEM : input_number(input, 2));
        if (type < RESERVED)
            type = type < ONE_ITEM ? SAME_LONG : ONE_ITEM_LONG;
        output_number(output, 1, type);
        output_number(output, 2, (uint64_t)(moved(method, offset) - written - 1));
        written = moved(method, offset);
        if (type == ONE_ITEM_LONG) {
            copy_types(output, input, method, 1);
        } else if (type == FULL) {
            locals = output_copy(output, input, 2);
            lose_local(method, copy_types(output, input, method, (uint32_t)locals));
            copy_types(output, input, method, output_copy(output, input, 2));
        } else { // It drops or adds up to three locals.
            locals += (int64_t)type - SAME_LONG;
            copy_types(output, input, method, type > SAME_LONG ? type - SAME_LONG : 0);
        }
        fewest_locals = locals < fewest_locals ? locals : fewest_locals;
    }
    lose_local(method, fewest_locals > 0 ? (uint32_t)fewest_locals : 0);
}

// The tables of lines and of local variables (4.7.12 to 4.7.14).
static void copy_debug_table(struct output *output, struct input *input,
                             const struct method *method, bool has_lengths)
{
    for (uint32_t rows = output_copy(output, input, 2); rows > 0 && !input->failed; rows--) {
        uint32_t start = input_number(input, 2);
        uint32_t new_start = start ? moved(method, start) : 0;
        output_number(output, 2, new_start);
        if (has_lengths) {
            output_number(output, 2, moved(method, start + input_number(input, 2)) - new_start);
            output_copy(output, input, 4);
        }
        output_copy(output, input, 2);
    }
}

// The JVM ignores any other attribute of code, so those are left out. Returns how many are not.
static uint32_t copy_attributes(struct output *output, struct input *input,
                                const struct constants *constants, struct method *method)
{
    uint32_t kept = 0;
    for (uint32_t count = input_number(input, 2); count > 0 && !input->failed; count--) {
        char name[CONSTANT_TEXT_BYTES];
        uint32_t name_number = input_number(input, 2);
        constants_text(constants, name_number, name);
        struct input contents = input_part(input, input_number(input, 4));
        bool is_map = strcmp(name, "StackMapTable") == 0;
        bool is_lines = strcmp(name, "LineNumberTable") == 0;
        if (!is_map && !is_lines && strcmp(name, "LocalVariableTable") != 0 &&
            strcmp(name, "LocalVariableTypeTable") != 0)
            continue;
        output_number(output, 2, name_number);
        size_t start = output_begin_sized(output);
        if (is_map)
            copy_stack_map(output, &contents, method);
        else
            copy_debug_table(output, &contents, method, !is_lines);
        output_end_sized(output, start);
        output->failed |= contents.failed || input_left(&contents) > 0;
        kept++;
    }
    return kept;
}

// receiver.note(result or null, this, argument or null, event)
static void write_call(struct output *output, const struct method *method, bool with_result)
{
    const struct insertion *insertion = &method->insertion;
    bool with_argument =
        insertion->has_argument && (!insertion->at_returns || method->intact_locals > 1);
    output->failed |= insertion->at_returns && method->intact_locals == 0;
    output_number(output, 1, with_result ? DUP : ACONST_NULL);
    output_number(output, 1, GETSTATIC);
    output_number(output, 2, insertion->receiver_field);
    const uint8_t arguments[] = {
        SWAP, ALOAD_0, with_argument ? ALOAD_1 : ACONST_NULL, BIPUSH, insertion->event,
    };
    output_bytes(output, arguments, sizeof arguments);
    output_number(output, 1, INVOKEVIRTUAL);
    output_number(output, 2, insertion->receiver_method);
}

static void copy_jump(struct output *output, struct input *input, const struct method *method,
                      int64_t from, size_t width)
{
    uint32_t bits = input_number(input, width);
    int64_t to = from + (width == 2 ? (int16_t)bits : (int32_t)bits);
    int64_t distance = (int64_t)moved(method, to) - moved(method, from);
    output->failed |= to < 0 || (width == 2 && distance != (int16_t)distance);
    output_number(output, width, width == 2 ? (uint16_t)distance : (uint32_t)distance);
}

static void copy_instruction(struct output *output, struct input input, const struct method *method)
{
    int64_t offset = input.next - method->start;
    if (is_reported_return(method, *input.next))
        write_call(output, method, *input.next == ARETURN);
    uint32_t opcode = output_copy(output, &input, 1);
    if ((opcode >= IFEQ && opcode <= JSR) || (opcode >= IFNULL && opcode <= JSR_W)) {
        copy_jump(output, &input, method, offset, input_left(&input));
    } else if (opcode == TABLESWITCH || opcode == LOOKUPSWITCH) {
        while ((input.next - method->start) % 4 != 0)
            output_copy(output, &input, 1);
        copy_jump(output, &input, method, offset, 4);
        for (int bounds = opcode == TABLESWITCH ? 2 : 1; bounds > 0; bounds--)
            output_copy(output, &input, 4);
        while (input_left(&input) > 0) {
            if (opcode == LOOKUPSWITCH)
                output_copy(output, &input, 4);
            copy_jump(output, &input, method, offset, 4);
        }
    }
    output_bytes(output, input.next, input_left(&input));
}

void code_insert(struct output *output, struct input code, const struct constants *constants,
                 struct insertion insertion)
{
    output_number(output, 2, input_number(&code, 2) + INSERTED_STACK);
    output_copy(output, &code, 2);
    struct input bytecode = input_part(&code, input_number(&code, 4));
    uint32_t handler_count = input_number(&code, 2);
    struct input handlers = input_part(&code, (size_t)handler_count * 8);
    struct method method = {insertion, bytecode.next, .intact_locals = 2};
    if (code.failed || !survey(&method, bytecode)) {
        output->failed = true;
        return;
    }
    // These come last, but the stack map decides what may be inserted.
    struct output attributes = {0};
    uint32_t attribute_count = copy_attributes(&attributes, &code, constants, &method);

    uint32_t length = moved(&method, (int64_t)input_left(&bytecode));
    output_number(output, 4, length);
    if (!insertion.at_returns)
        write_call(output, &method, false);
    while (input_left(&bytecode) > 0)
        copy_instruction(output, code_next_instruction(method.start, &bytecode), &method);
    output_number(output, 2, handler_count);
    while (input_left(&handlers) > 0) {
        for (int offsets = 0; offsets < 3; offsets++)
            output_number(output, 2, moved(&method, input_number(&handlers, 2)));
        output_copy(output, &handlers, 2);
    }
    output_number(output, 2, attribute_count);
    output_bytes(output, attributes.bytes, attributes.used);
    output->failed |=
        length > UINT16_MAX || attributes.failed || code.failed || input_left(&code) > 0;
    free(attributes.bytes);
}
