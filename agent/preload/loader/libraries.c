#include "preload/loader/libraries.h"

#include "preload/core/thread.h"
#include "preload/loader/hook.h"

#include <string.h>

static void *hook_for_bound_import(const char *name, uintptr_t value, void *context)
{
    struct library *library = context;
    if (!image_contains(&library->image, value))
        return NULL;
    FOR_EACH_HOOK (hook)
        if (hook->library == library && (uintptr_t)hook->real == value &&
            strcmp(hook->name, name) == 0)
            return hook->replacement;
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
    bool complete = true;
    FOR_EACH_HOOK (hook) {
        const Elf64_Sym *symbol =
            hook->library == library ? image_find_function(image->map, hook->name) : NULL;
        void *real = symbol ? image_function_address(image->map, symbol) : NULL;
        // Another library's hook may have the same name, and have been there first.
        if (!image_contains(image, (uintptr_t)real))
            continue;
        hook->real = real;
        complete &= image_redirect_function(image, hook->name, hook->replacement);
    }
    if (!complete)
        warn_unseen(library, image, "the system forbids changing its symbol table");

    struct image importer;
    for (const struct link_map *map = image_of_program(); map; map = map->l_next)
        if (map != image_of_agent() && image_open(map, &importer))
            image_rebind_imports(&importer, hook_for_bound_import, library);
}

static bool is_library(const struct library *library, const struct link_map *map)
{
    return (!library->file_name || strstr(map->l_name, library->file_name)) &&
           image_find_function(map, library->signature) &&
           (!library->second_signature || image_find_function(map, library->second_signature));
}

void libraries_hook(const struct image *image)
{
    // The program calls its own functions directly, whatever its symbols say.
    if (image->map == image_of_program() || image->map == image_of_agent())
        return;
    const struct library *previous = NULL;
    FOR_EACH_HOOK (hook) {
        struct library *library = hook->library;
        if (!library || library == previous)
            continue;
        previous = library;
        if (library->image.map == image->map || !is_library(library, image->map))
            continue;
        if (library->image.map)
            warn_unseen(library, image, "another copy of it was loaded first: use one copy");
        else
            take_over(library, image);
    }
}

// The same library may have been loaded again in the same place, with fresh symbols.
static bool is_still_hooked(const struct library *library)
{
    const struct link_map *map = image_of_program();
    while (map && map != library->image.map)
        map = map->l_next;
    FOR_EACH_HOOK (hook)
        if (map && hook->library == library &&
            hook_find_function(library, hook->name) == hook->replacement)
            return true;
    return false;
}

void libraries_forget_unloaded(void)
{
    const struct library *previous = NULL;
    FOR_EACH_HOOK (hook) {
        struct library *library = hook->library;
        if (library && library != previous && library->image.map && !is_still_hooked(library))
            library->image = (struct image){0};
        previous = library;
    }
}
