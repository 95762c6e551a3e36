#include "preload/loader/libraries.h"

#include "preload/loader/hook.h"
#include "preload/thread/thread.h"

#include <string.h>

// The rows that hold a library's hooks, among others perhaps.
struct takeover {
    const struct library *library;
    struct hook *const *first;
    struct hook *const *end;
};

static void *hook_for_bound_import(const char *name, uintptr_t value, void *context)
{
    const struct takeover *takeover = context;
    if (!image_contains(&takeover->library->image, value))
        return NULL;
    for (struct hook *const *row = takeover->first; row != takeover->end; row++)
        if ((uintptr_t)(*row)->real == value && (*row)->library == takeover->library &&
            strcmp((*row)->name, name) == 0)
            return (*row)->replacement;
    return NULL;
}

static void warn_unseen(const struct library *library, const struct image *image, const char *why)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    JOURNAL_WARN(thread, "Calls to ", library->name, " in ", image->map->l_name,
                 " are not seen, because ", why);
    thread_leave(thread);
}

static void take_over(struct library *library, const struct image *image)
{
    library->image = *image;
    struct takeover takeover = {library};
    bool complete = true;
    FOR_EACH_HOOK (hook) {
        const Elf64_Sym *symbol =
            hook->library == library ? image_find_function(image->map, hook->name) : NULL;
        void *real = symbol ? image_function_address(image->map, symbol) : NULL;
        // Another library's hook may have the same name, and have been there first.
        if (!image_contains(image, (uintptr_t)real))
            continue;
        hook->real = real;
        takeover.first = takeover.first ? takeover.first : row;
        takeover.end = row + 1;
        complete &= image_redirect_function(image, hook->name, hook->replacement);
    }
    if (!complete)
        warn_unseen(library, image, "the system forbids changing its symbol table");

    struct image importer;
    for (const struct link_map *map = image_of_program(); map; map = map->l_next)
        if (map != image_of_agent() && image_open(map, &importer))
            image_rebind_imports(&importer, hook_for_bound_import, &takeover);
}

// False once the object is hooked, since its signature function then resolves into the agent.
static bool needs_hooks_of(const struct library *library, const struct image *image)
{
    const struct link_map *map = image->map;
    const Elf64_Sym *signature = image_find_function(map, library->signature);
    return signature && image_contains(image, (uintptr_t)image_function_address(map, signature)) &&
           (!library->file_name || strstr(map->l_name, library->file_name)) &&
           (!library->second_signature || image_find_function(map, library->second_signature));
}

void libraries_hook(const struct image *image)
{
    // The program calls its own functions directly, whatever its symbols say.
    if (image->map == image_of_program() || image->map == image_of_agent())
        return;
    const struct library *previous = NULL;
    const struct library *occupied = NULL;
    FOR_EACH_HOOK (hook) {
        struct library *library = hook->library;
        if (!library || library == previous || library->is_only_linked_in)
            continue;
        previous = library;
        if (library->image.map == image->map || !needs_hooks_of(library, image))
            continue;
        if (library->image.map)
            occupied = library;
        else
            take_over(library, image);
    }
    if (occupied && needs_hooks_of(occupied, image))
        warn_unseen(occupied, image, "too many copies of it are loaded: use one copy");
}

static bool is_listed(const struct library *library)
{
    const struct link_map *map = image_of_program();
    while (map && map != library->image.map)
        map = map->l_next;
    return map && !library->is_linked_in;
}

// The same library may have been loaded again in the same place, with fresh symbols.
static bool is_still_hooked(const struct library *library)
{
    bool listed = is_listed(library);
    FOR_EACH_HOOK (hook)
        if (listed && hook->library == library &&
            hook_find_function(library, hook->name) == hook->replacement)
            return true;
    return false;
}

void libraries_forget_unloaded(void)
{
    const struct library *previous = NULL;
    FOR_EACH_HOOK (hook) {
        struct library *library = hook->library;
        if (library && library != previous && library->image.map && !library->is_linked_in &&
            !is_still_hooked(library))
            library->image = (struct image){0};
        previous = library;
    }
}

// A library keeps its set of hooks, which pointers that the program has saved still lead to.
void libraries_unhook(void)
{
    libraries_forget_unloaded();
    FOR_EACH_HOOK (hook)
        if (hook->library && is_listed(hook->library))
            hook_restore_symbol(hook, &hook->library->image);
}

void libraries_hook_again(void)
{
    const struct library *previous = NULL;
    FOR_EACH_HOOK (hook) {
        struct library *library = hook->library;
        struct image image;
        if (library && library != previous && is_listed(library) &&
            image_open(library->image.map, &image) && image.start == library->image.start &&
            needs_hooks_of(library, &image))
            take_over(library, &image);
        previous = library;
    }
    libraries_forget_unloaded();
}
