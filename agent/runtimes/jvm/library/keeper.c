#include "runtimes/jvm/library/keeper.h"

#include "runtimes/jvm/library/bytecode/code.h"
#include "runtimes/jvm/library/fields.h"
#include "runtimes/jvm/library/stack.h"

#include <stdlib.h>
#include <string.h>

struct search {
    jvmtiEnv *tools;
    char field[CLASS_NAME_BYTES];
    uint32_t frame;
    bool is_ambiguous;
};

static uint32_t operand(const struct constants *constants, uint32_t number, size_t at)
{
    const uint8_t *start = number < constants->count ? constants->starts[number] : NULL;
    return start ? (uint32_t)start[at] << 8 | start[at + 1] : 0;
}

// Of the field or the method that an instruction names.
static const char *member_name(const struct constants *constants, struct input instruction,
                               char name[CONSTANT_TEXT_BYTES])
{
    uint32_t name_and_type = operand(constants, input_number(&instruction, 2), 3);
    return constants_text(constants, operand(constants, name_and_type, 1), name);
}

static bool adds(const char *method)
{
    static const char *const verbs[] = {"put",   "add",    "offer",  "push",    "compute",
                                        "merge", "append", "submit", "execute", "schedule"};
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++)
        if (strncmp(method, verbs[i], strlen(verbs[i])) == 0)
            return true;
    return false;
}

static bool ends_expression(uint32_t opcode)
{
    return (opcode >= ISTORE && opcode <= ASTORE_3) || opcode == POP || opcode == POP2 ||
           (opcode >= IFEQ && opcode <= RETURN) || opcode == PUTSTATIC || opcode == PUTFIELD ||
           opcode == IFNULL || opcode == IFNONNULL;
}

static void search_method(JNIEnv *env, struct search *search, const struct constants *constants,
                          jmethodID method)
{
    JVMTI_OWNED unsigned char *start = NULL;
    jint bytes = 0;
    if ((*search->tools)->GetBytecodes(search->tools, method, &bytes, &start))
        return;
    struct input bytecode = {start, start + bytes};
    bool is_loaded = false;
    while (input_left(&bytecode) > 0 && !bytecode.failed) {
        jlocation at = bytecode.next - start;
        struct input instruction = code_next_instruction(start, &bytecode);
        uint32_t opcode = input_number(&instruction, 1);
        char name[CONSTANT_TEXT_BYTES];
        if (opcode == GETSTATIC || opcode == GETFIELD) {
            is_loaded |= strcmp(member_name(constants, instruction, name), search->field) == 0;
        } else if (is_loaded && (opcode == INVOKEVIRTUAL || opcode == INVOKEINTERFACE) &&
                   adds(member_name(constants, instruction, name))) {
            uint32_t frame = stack_frame_at(env, method, at);
            search->is_ambiguous |= search->frame && search->frame != frame;
            search->frame = frame;
        } else if (ends_expression(opcode)) {
            is_loaded = false;
        }
    }
}

static void search_class(JNIEnv *env, struct search *search, jclass class)
{
    JVMTI_OWNED unsigned char *pool = NULL;
    JVMTI_OWNED jmethodID *methods = NULL;
    jint count = 0;
    jint bytes = 0;
    jint method_count = 0;
    if ((*search->tools)->GetConstantPool(search->tools, class, &count, &bytes, &pool) ||
        !JVMTI(GetClassMethods, class, &method_count, &methods))
        return;
    struct constants constants = constants_read_counted(&(struct input){pool, pool + bytes}, count);
    for (jint i = 0; i < method_count; i++)
        search_method(env, search, &constants, methods[i]);
    free((void *)constants.starts);
}

static void name_outermost(jclass class, char name[CLASS_NAME_BYTES])
{
    jvm_class_name(class, name);
    name[strcspn(name, "$")] = '\0';
}

uint32_t keeper_find(JNIEnv *env, const struct graph *graph, const struct edge *edge)
{
    struct search search = {graph->tools};
    jclass declarer = fields_name(env, graph->classes[edge->from].class, edge->field, search.field);
    if (!declarer)
        return 0;
    char nest[CLASS_NAME_BYTES];
    name_outermost(declarer, nest);
    JNI(DeleteLocalRef, declarer);
    for (uint32_t i = 1; i <= graph->class_count; i++) {
        char name[CLASS_NAME_BYTES];
        name_outermost(graph->classes[i].class, name);
        if (strcmp(name, nest) == 0)
            search_class(env, &search, graph->classes[i].class);
    }
    struct runtime_stack stack = {.depth = 1, .frames = {search.frame}};
    return search.frame && !search.is_ambiguous ? bridge->intern_site(KIND_OBJECT, &stack) : 0;
}
