// Tells Perl's global destruction, which follows its END blocks, by the functions on the stack.
#include "preload/handles/clean_up.h"
#include "preload/loader/hook.h"
#include "preload/stack/modules.h"
#include "preload/stack/runtime.h"
#include "preload/stack/walk.h"
#include "preload/thread/thread.h"

static struct {
    const char *name;
    uintptr_t start;
    size_t bytes;
} destroyers[] = {
    {"Perl_sv_clean_objs"}, {"Perl_sv_clean_all"}, {"PerlIO_destruct"}, {"PerlIO_cleanup"}};

static bool is_destroying(struct thread *thread)
{
    struct walk_place places[LEDGER_MAX_DEPTH];
    walk_stack_with_places(thread, FRAME, places);
    for (uint32_t depth = 0; depth < thread->trace.depth; depth++)
        for (size_t i = 0; i < COUNT_OF(destroyers); i++)
            if (places[depth].return_address - 1 - destroyers[i].start < destroyers[i].bytes)
                return true;
    return false;
}

// The interpreter is in the program, or in a library that the program was linked with.
static void find_perl(const struct image *image, uint32_t module)
{
    static bool is_the_program;
    if (image->map == image_of_program())
        is_the_program = modules_is_called(module, "perl");
    if (!is_the_program || clean_up_test || !image_find_function(image->map, "perl_destruct"))
        return;
    for (size_t i = 0; i < COUNT_OF(destroyers); i++) {
        const Elf64_Sym *symbol = image_find_function(image->map, destroyers[i].name);
        destroyers[i].start = symbol ? (uintptr_t)image_function_address(image->map, symbol) : 0;
        destroyers[i].bytes = symbol ? symbol->st_size : 0;
    }
    clean_up_test = is_destroying;
}
RUNTIME_FINDER(find_perl);
