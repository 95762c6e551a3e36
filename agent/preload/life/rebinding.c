#include "preload/life/rebinding.h"

#include "preload/base/process.h"
#include "preload/life/patching.h"
#include "preload/loader/deep_binding.h"
#include "preload/loader/hook.h"
#include "preload/loader/libraries.h"
#include "preload/stack/modules.h"

#include <string.h>

// Only a preloaded agent's own symbols are ever found.
static bool open_exports(struct image *agent)
{
    return !image_agent_came_late() && image_open(image_of_agent(), agent);
}

// The loader will not interpose an object that comes so late, so every import is rebound by hand,
// as for a plugin that was loaded with RTLD_DEEPBIND.
void rebinding_install(void)
{
    struct image image;
    modules_retire_unloaded(true);
    if (open_exports(&image))
        FOR_EACH_HOOK (hook)
            if (!hook->library && !hook->version)
                image_redirect_function(&image, hook->name, hook->replacement);
    deep_binding_start(true);
    if (!image_find_function(image_of_program(), "malloc"))
        deep_binding_redirect_allocator();
    // A hook leads to the first definition after the agent or, if that came late, to the very
    // first.
    const struct link_map *rivals = image_agent_came_late() ? image_of_libc() : image_of_program();
    for (const struct link_map *map = rivals->l_next; map; map = map->l_next)
        if (map != image_of_agent() && map != image_of_libc() && image_open(map, &image))
            deep_binding_survey(&image);
    libraries_hook_again();
    patching_resume();
    for (const struct link_map *map = image_of_program(); map; map = map->l_next) {
        if (map == image_of_agent() || !image_open(map, &image))
            continue;
        deep_binding_undo(&image);
        libraries_hook(&image);
    }
}

// A PID 1 must go on overlooking the recorder's parent: see keeper.h.
static bool must_stay(const struct hook *hook)
{
    return process.pid == 1 && strncmp(hook->name, "wait", strlen("wait")) == 0;
}

static void *bypass_for_import(const char *name, uintptr_t value, void *unused)
{
    (void)name, (void)unused;
    struct hook *hook = hook_at((const void *)value);
    return hook && !must_stay(hook) ? hook_bypass(hook) : NULL;
}

// Symbols come first, or a call could be bound to a hook afterwards.
void rebinding_remove(void)
{
    struct image image;
    struct image libc;
    bool has_exports = open_exports(&image);
    bool has_libc = image_open(image_of_libc(), &libc);
    FOR_EACH_HOOK (hook) {
        if (hook->library || hook->version || must_stay(hook))
            continue;
        if (has_libc)
            hook_restore_symbol(hook, &libc);
        if (has_exports)
            hook_restore_symbol(hook, &image);
    }
    libraries_unhook();
    patching_suspend();
    for (const struct link_map *map = image_of_program(); map; map = map->l_next)
        if (map != image_of_agent() && image_open(map, &image))
            image_rebind_imports(&image, bypass_for_import, NULL);
}
