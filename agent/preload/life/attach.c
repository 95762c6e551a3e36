// Starts the agent in a program that is already running: `tenure attach` has a debugger dlopen
// it and call tenure_attach. A runtime may have a way of its own to do that.
#include "preload/life/attach.h"

#include "ledger/attached.h"
#include "preload/base/settings.h"
#include "preload/life/arrivals.h"
#include "preload/life/detach.h"
#include "preload/life/life.h"
#include "preload/life/rebinding.h"
#include "preload/loader/image.h"
#include "preload/thread/thread.h"

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))

// Volatile, as the compiler is told that dlsym never calls back.
static PER_THREAD char **volatile requested_settings;

static void start_with(char **settings)
{
    settings_substitute(settings);
    bool started = life_start_late(rebinding_install);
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
    return process_is_monitored() ? rebinding_install : NULL;
}

EXPORTED void tenure_attach_locked(void) __attribute__((ifunc("start_under_loaders_lock")));

EXPORTED const char *tenure_finish_detach(void)
{
    return detach_finish() ? NULL
                           : "one of its threads is still inside the agent, as when a signal "
                             "handler blocks; try again later";
}

EXPORTED const char *tenure_attach(void *handle, char **settings)
{
    if (!life_is_dormant())
        life_ensure_started(); // A forked child may not have made a hooked call yet.
    const char *obstacle = tenure_finish_detach();
    if (obstacle)
        return obstacle;
    if (process.has_given_up)
        return "tenure's agent has stopped in it for good; restart it";
    if (process_is_monitored())
        return "tenure's agent has already started in it";
    process.confined = false; // `tenure attach` has already checked its seccomp filters.
    requested_settings = settings;
    bool started = dlsym(handle, "tenure_attach_locked");
    requested_settings = NULL;
    return started ? NULL
                   : "it cannot reach the recorder; check its sandbox and its limits on memory";
}
