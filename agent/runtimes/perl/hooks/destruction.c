// Tells Perl's global destruction, which follows its END blocks, by the functions on the stack.
#include "preload/handles/clean_up.h"
#include "preload/loader/hook.h"
#include "preload/stack/modules.h"
#include "preload/stack/runtime.h"
#include "preload/stack/walk.h"
#include "preload/thread/thread.h"

struct function {
    uintptr_t start;
    size_t bytes;
};

static struct function destruct;
static struct function end_blocks; // What `destruct` calls to run them.

static bool is_on_stack(struct function function, const struct walk_place *places, uint32_t depth)
{
    for (uint32_t at = 0; at < depth; at++)
        if (places[at].return_address - 1 - function.start < function.bytes)
            return true;
    return false;
}

static bool is_destroying(struct thread *thread)
{
    struct walk_place places[LEDGER_MAX_DEPTH];
    walk_stack_with_places(thread, FRAME, places);
    return is_on_stack(destruct, places, thread->trace.depth) &&
           !is_on_stack(end_blocks, places, thread->trace.depth);
}

static bool find(const struct image *image, const char *name, struct function *function)
{
    const Elf64_Sym *symbol = image_find_function(image->map, name);
    if (symbol)
        *function = (struct function){(uintptr_t)image_function_address(image->map, symbol),
                                      symbol->st_size};
    return symbol != NULL;
}

// The interpreter is in the program, or in a library that the program was linked with.
static void find_perl(const struct image *image, uint32_t module)
{
    static bool is_the_program;
    if (image->map == image_of_program())
        is_the_program = modules_is_called(module, "perl");
    if (is_the_program && !clean_up_test && find(image, "perl_destruct", &destruct) &&
        find(image, "Perl_call_list", &end_blocks))
        clean_up_test = is_destroying;
}
RUNTIME_FINDER(find_perl);
