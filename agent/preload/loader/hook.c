#include "preload/loader/hook.h"

// The linker's marks for the agent's own extent.
INTERNAL const char __ehdr_start[];
INTERNAL const char _etext[];

static void *first_definition(const struct link_map *map, const char *name)
{
    for (; map; map = map->l_next) {
        const Elf64_Sym *symbol = map == image_of_agent() ? NULL : image_find_function(map, name);
        if (symbol)
            return image_function_address(map, symbol);
    }
    return NULL;
}

// The loader lists the objects of start-up in search order, so this is RTLD_NEXT. If the agent
// came last, the definition lies before it.
void *hook_resolve(struct hook *hook)
{
    const struct link_map *first =
        image_agent_came_late() ? image_of_program()->l_next : image_of_agent();
    void *real = first_definition(first, hook->name);
    if (!real)
        real = first_definition(image_of_program(), hook->name);
    store_relaxed(&hook->real, real);
    return real;
}

static void *libc_function(const char *name, uintptr_t value, void *context)
{
    const struct image *libc = context;
    const Elf64_Sym *symbol =
        image_contains(libc, value) ? NULL : image_find_function(libc->map, name);
    return symbol ? image_function_address(libc->map, symbol) : NULL;
}

void hook_bind_agent_to_libc(void)
{
    struct image agent;
    struct image libc;
    if (image_open(image_of_agent(), &agent) && image_open(image_of_libc(), &libc))
        image_rebind_imports(&agent, libc_function, &libc);
}

bool hook_called_internally(const struct library *library, const uintptr_t *frame)
{
    uintptr_t caller = frame[1];
    return image_contains(&library->image, caller) ||
           (caller >= (uintptr_t)__ehdr_start && caller < (uintptr_t)_etext);
}

void *hook_find_function(const struct library *library, const char *name)
{
    const Elf64_Sym *symbol = image_find_function(library->image.map, name);
    return symbol ? image_function_address(library->image.map, symbol) : NULL;
}
