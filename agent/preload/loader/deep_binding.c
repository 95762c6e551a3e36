#include "preload/loader/deep_binding.h"

#include "preload/loader/hook.h"

#include <string.h>

enum { INDEX_BITS = 10, INDEX_SLOTS = 1 << INDEX_BITS };

struct entry {
    struct hook *hook;
    // No object but libc defines it, so a call that is not bound yet can only end there.
    bool unrivalled;
};

static struct entry by_name[INDEX_SLOTS];
static const struct link_map *libc;

// Hashes a prefix: most names are long C++ ones that match nothing.
static struct entry *entry_for(const char *name)
{
    uint64_t prefix = 0;
    for (size_t i = 0; i < sizeof prefix && name[i]; i++)
        prefix = prefix << 8 | (unsigned char)name[i];
    size_t at = hash_word(prefix) >> (64 - INDEX_BITS);
    while (by_name[at].hook && strcmp(by_name[at].hook->name, name) != 0)
        at = (at + 1) % INDEX_SLOTS;
    return &by_name[at];
}

// After an attach, ordinary imports need rebinding too, and those may lead to another allocator.
void deep_binding_start(bool attaching)
{
    bool came_late = image_agent_came_late();
    libc = image_of_libc();
    FOR_EACH_HOOK (hook) {
        bool overridden = hook->library || image_find_function(image_of_program(), hook->name);
        const Elf64_Sym *symbol = overridden ? NULL : image_find_function(libc, hook->name);
        void *real = symbol ? hook_real(hook) : NULL;
        bool is_default = symbol && real == image_function_address(libc, symbol);
        // A call that is not bound yet may be meant for another version.
        if (is_default || (real && attaching && !hook->version))
            *entry_for(hook->name) =
                (struct entry){hook, !hook->version && (is_default || came_late)};
    }
}

// Not if another allocator lies behind the hooks: it may ask for libc's function, to wrap it.
void deep_binding_redirect_allocator(void)
{
    static const char *const names[] = {"malloc",   "calloc",        "realloc",       "free",
                                        "memalign", "aligned_alloc", "posix_memalign"};
    struct image image;
    if (!image_open(image_of_libc(), &image))
        return;
    FOR_EACH_HOOK (hook)
        for (size_t i = 0; !hook->library && i < COUNT_OF(names); i++)
            if (strcmp(hook->name, names[i]) == 0 &&
                image_contains(&image, (uintptr_t)hook_real(hook)))
                image_redirect_function(&image, hook->name, hook->replacement);
}

void deep_binding_survey(const struct image *image)
{
    if (!libc)
        deep_binding_start(false);
    for (struct entry *entry = by_name; entry < by_name + INDEX_SLOTS; entry++)
        if (entry->unrivalled && image_find_function(image->map, entry->hook->name))
            entry->unrivalled = false;
}

static void *hook_for_import(const char *name, uintptr_t value, void *context)
{
    const struct entry *entry = entry_for(name);
    if (!entry->hook)
        return NULL;
    bool unbound = image_contains(context, value);
    return value == (uintptr_t)entry->hook->real || (unbound && entry->unrivalled)
               ? entry->hook->replacement
               : NULL;
}

void deep_binding_undo(const struct image *image)
{
    image_rebind_imports(image, hook_for_import, (void *)image);
}
