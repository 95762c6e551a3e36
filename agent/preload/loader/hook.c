#include "preload/loader/hook.h"

#include "preload/loader/linked.h"
#include "preload/loader/relocation.h"

#include <errno.h>

// The linker's marks for the agent's own extent.
INTERNAL const char __ehdr_start[];
INTERNAL const char _etext[];

static void *first_definition(const struct link_map *map, const struct hook *hook)
{
    for (; map; map = map->l_next) {
        const Elf64_Sym *symbol = hook->version ? image_find_symbol(map, hook->name, hook->version)
                                                : image_find_function(map, hook->name);
        if (symbol && map != image_of_agent())
            return image_function_address(map, symbol);
    }
    return NULL;
}

// For a function that is newer than this libc, which a program may have probed for and found here.
static long not_implemented(void)
{
    errno = ENOSYS;
    return -1;
}

// The loader lists the objects of start-up in search order, so this is RTLD_NEXT. If the agent
// came last, the definition lies before it.
void *hook_resolve(struct hook *hook)
{
    // The caller may have seen a slot that another thread has just rebound, but not yet this.
    atomic_thread_fence(memory_order_acquire);
    if (hook->real)
        return hook->real;
    relocation_ensure();
    const struct link_map *first =
        image_agent_came_late() ? image_of_program()->l_next : image_of_agent();
    void *real = first_definition(first, hook);
    if (!real)
        real = first_definition(image_of_program(), hook);
    if (!real)
        real = (void *)not_implemented;
    store_relaxed(&hook->leads_to_libc,
                  image_of_libc() && real == first_definition(image_of_libc(), hook));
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

static bool is_in_agent(uintptr_t address)
{
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_etext;
}

struct hook *hook_at(const void *address)
{
    if (is_in_agent((uintptr_t)address))
        FOR_EACH_HOOK (hook)
            if (hook->replacement == address)
                return hook;
    return NULL;
}

void *hook_bypass(struct hook *hook)
{
    void *real = hook->library ? hook->real : hook_real(hook);
    return is_in_agent((uintptr_t)real) ? NULL : real;
}

void hook_restore_symbol(struct hook *hook, const struct image *image)
{
    const Elf64_Sym *symbol = image_find_function(image->map, hook->name);
    if (symbol && image->map->l_addr + symbol->st_value == (uintptr_t)hook->replacement &&
        hook_bypass(hook))
        image_redirect_function(image, hook->name, hook_bypass(hook));
}

bool hook_called_internally(const struct library *library, const uintptr_t *frame)
{
    if (!image_contains(&library->image, frame[1]))
        return is_in_agent(frame[1]);
    return !library->is_linked_in || linked_part_contains(library->part, frame[1]);
}

void *hook_find_function(const struct library *library, const char *name)
{
    if (library->is_linked_in)
        return linked_find_helper(name);
    const Elf64_Sym *symbol = image_find_function(library->image.map, name);
    return symbol ? image_function_address(library->image.map, symbol) : NULL;
}
