// Starts the agent in a program that is already running: `tenure attach` has a debugger dlopen
// it and call tenure_attach. The loader will not interpose an object that comes so late, so every
// import is rebound by hand, as for a plugin that was loaded with RTLD_DEEPBIND.
#include "ledger/attached.h"
#include "preload/base/settings.h"
#include "preload/life/arrivals.h"
#include "preload/life/life.h"
#include "preload/loader/deep_binding.h"
#include "preload/loader/hook.h"
#include "preload/loader/libraries.h"
#include "preload/thread/thread.h"

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))

// Volatile, as the compiler is told that dlsym never calls back.
static PER_THREAD char **volatile requested_settings;

static void install_hooks(void)
{
    struct image image;
    deep_binding_start();
    if (!image_find_function(image_of_program(), "malloc"))
        deep_binding_redirect_allocator();
    for (const struct link_map *map = image_of_libc()->l_next; map; map = map->l_next)
        if (map != image_of_agent() && image_open(map, &image))
            deep_binding_survey(&image);
    for (const struct link_map *map = image_of_program(); map; map = map->l_next) {
        if (map == image_of_agent() || !image_open(map, &image))
            continue;
        deep_binding_undo(&image);
        libraries_hook(&image);
    }
}

static void start_with(char **settings)
{
    settings_substitute(settings);
    bool started = life_start_late(install_hooks);
    settings_substitute(NULL);
    if (!started)
        return;
    // Objects that are loaded from now on find the agent's __gmon_start__, and so announce
    // themselves.
    dlopen(image_of_agent()->l_name, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
    arrivals_notice();
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    JOURNAL_WARN(thread, ATTACHED_WARNING
                 ": what it had acquired before "
                 "is unknown, and its memory shows as the allocator's. Calls through "
                 "function pointers taken before are not seen, nor programs that it execs");
    thread_leave(thread);
}

// dlsym calls an indirect function's resolver with the loader's lock held. That is the one way to
// keep other threads from loading and unloading objects, short of being a constructor.
__attribute__((used)) static void (*start_under_loaders_lock(void))(void)
{
    if (requested_settings && !process_is_monitored())
        start_with(requested_settings);
    return process_is_monitored() ? install_hooks : NULL;
}

EXPORTED void tenure_attach_locked(void) __attribute__((ifunc("start_under_loaders_lock")));

// `settings` stands in for the environment during the call. Returns NULL, or why nothing changed.
EXPORTED const char *tenure_attach(void *handle, char **settings);

const char *tenure_attach(void *handle, char **settings)
{
    if (!life_is_dormant())
        return "tenure's agent has already started in it";
    requested_settings = settings;
    bool started = dlsym(handle, "tenure_attach_locked");
    requested_settings = NULL;
    return started ? NULL
                   : "it cannot reach the recorder; check its sandbox and its limits on memory";
}
