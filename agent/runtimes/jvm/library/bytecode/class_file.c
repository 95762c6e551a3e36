#include "runtimes/jvm/library/bytecode/class_file.h"

#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 8, ACCESS_STATIC = 8 };

struct rewriting {
    struct input input;
    struct output methods;
    struct constants constants;
    struct insertion insertion;
    method_chooser *choose;
    void *context;
    bool changed;
};

static void skip_to_methods(struct input *input)
{
    input_part(input, 6);
    input_part(input, (size_t)input_number(input, 2) * 2);
    for (uint32_t fields = input_number(input, 2); fields > 0; fields--) {
        input_part(input, 6);
        for (uint32_t attributes = input_number(input, 2); attributes > 0; attributes--) {
            input_part(input, 2);
            input_part(input, input_number(input, 4));
        }
    }
}

static void copy_method(struct rewriting *class)
{
    struct input *input = &class->input;
    struct output *output = &class->methods;
    char name[CONSTANT_TEXT_BYTES];
    char descriptor[CONSTANT_TEXT_BYTES];
    char attribute[CONSTANT_TEXT_BYTES];
    bool is_static = output_copy(output, input, 2) & ACCESS_STATIC;
    constants_text(&class->constants, output_copy(output, input, 2), name);
    constants_text(&class->constants, output_copy(output, input, 2), descriptor);
    for (uint32_t count = output_copy(output, input, 2); count > 0 && !input->failed; count--) {
        constants_text(&class->constants, output_copy(output, input, 2), attribute);
        struct input contents = input_part(input, input_number(input, 4));
        size_t start = output_begin_sized(output);
        struct insertion insertion = class->insertion;
        if (!is_static && strcmp(attribute, "Code") == 0 &&
            class->choose(name, descriptor, &insertion, class->context)) {
            insertion.has_argument = strncmp(descriptor, "(L", 2) == 0;
            code_insert(output, contents, &class->constants, insertion);
            class->changed = true;
        } else {
            output_bytes(output, contents.next, input_left(&contents));
        }
        output_end_sized(output, start);
    }
}

struct output class_file_rewrite(struct input input, method_chooser *choose, void *context)
{
    struct rewriting class = {input, .choose = choose, .context = context};
    input_part(&class.input, HEADER_BYTES);
    class.constants = constants_read(&class.input);
    const uint8_t *after_constants = class.input.next;
    struct new_constants added = {.count = class.constants.count};
    uint32_t receiver = constants_add_class(&added, RECEIVER_CLASS);
    class.insertion.receiver_field = constants_add_member(&added, CONSTANT_FIELD, receiver,
                                                          RECEIVER_FIELD, "L" RECEIVER_CLASS ";");
    class.insertion.receiver_method = constants_add_member(&added, CONSTANT_METHOD, receiver,
                                                           RECEIVER_METHOD, RECEIVER_DESCRIPTOR);
    skip_to_methods(&class.input);
    const uint8_t *methods = class.input.next;
    for (uint32_t count = output_copy(&class.methods, &class.input, 2);
         count > 0 && !class.input.failed; count--)
        copy_method(&class);

    struct output output = {.failed =
                                class.input.failed || class.methods.failed || added.output.failed};
    if (class.changed && !output.failed) {
        const uint8_t *constants = input.next + HEADER_BYTES + 2;
        output_bytes(&output, input.next, HEADER_BYTES);
        output_number(&output, 2, added.count);
        output_bytes(&output, constants, (size_t)(after_constants - constants));
        output_bytes(&output, added.output.bytes, added.output.used);
        output_bytes(&output, after_constants, (size_t)(methods - after_constants));
        output_bytes(&output, class.methods.bytes, class.methods.used);
        output_bytes(&output, class.input.next, input_left(&class.input));
    }
    free(class.methods.bytes);
    free(added.output.bytes);
    free((void *)class.constants.starts);
    return output;
}
