// Notices objects being loaded and unloaded, without wrapping dlopen, which needs its true caller.
//
// Nearly every object calls __gmon_start__, if anyone defines it, after the loader has relocated
// all that the same dlopen brings and before its constructors run. The loader's lock is held.
#include "preload/life/arrivals.h"

#include "preload/life/life.h"
#include "preload/life/patching.h"
#include "preload/loader/deep_binding.h"
#include "preload/loader/hook.h"
#include "preload/loader/libraries.h"
#include "preload/loader/loader_lock.h"
#include "preload/stack/modules.h"
#include "preload/stack/runtime.h"
#include "preload/thread/thread.h"

#include <dlfcn.h>
#include <errno.h>

struct changes {
    unsigned long long loads;
    unsigned long long unloads;
};

static int read_changes(struct dl_phdr_info *info, size_t size, void *changes)
{
    (void)size;
    loader_lock_find();
    *(struct changes *)changes = (struct changes){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

static void for_each_image(const struct link_map *first, void (*visit)(const struct image *))
{
    struct image image;
    for (const struct link_map *map = first; map; map = map->l_next)
        if (image_open(map, &image))
            visit(&image);
}

static void define_module(const struct image *image)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    modules_find(thread, image->map);
    thread_leave(thread);
}

static void look_for_runtimes(const struct image *image)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    uint32_t module = modules_find(thread, image->map);
    thread_leave(thread);
    for (runtime_finder *const *find = __start_tenure_finders;
         module && find < __stop_tenure_finders; find++)
        (*find)(image, module);
}

static void retire_modules(bool loader_is_locked)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    modules_retire_unloaded(loader_is_locked);
    thread_leave(thread);
}

static void warn_if_allocator_comes_first(void)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    for (const struct link_map *map = image_of_program()->l_next; map && map != image_of_agent();
         map = map->l_next)
        if (image_find_function(map, "malloc"))
            JOURNAL_WARN(thread, "The heap is not seen, because ", map->l_name,
                         " comes before libtenure.so: put libtenure.so first in LD_PRELOAD");
    thread_leave(thread);
}

// New objects join the end of the list. Some of `count` may have gone again.
static const struct link_map *last_objects(unsigned long long count)
{
    const struct link_map *map = image_of_agent();
    while (map->l_next)
        map = map->l_next;
    for (; count > 1 && map->l_prev; count--)
        map = map->l_prev;
    return map;
}

// An object from start-up would be taken for a rival of libc.
static const struct link_map *after(const struct link_map *first, const struct link_map *boundary)
{
    for (const struct link_map *map = first; map; map = map->l_next)
        if (map == boundary)
            return boundary->l_next;
    return first;
}

static void notice_changes(void)
{
    static struct changes seen;
    static const struct link_map *last_from_start_up;
    struct changes now = {0};
    dl_iterate_phdr(read_changes, &now);
    if (now.unloads != seen.unloads) {
        retire_modules(true);
        libraries_forget_unloaded();
    }
    if (now.loads != seen.loads) {
        const struct link_map *first = last_objects(now.loads - seen.loads);
        for_each_image(first, define_module);
        if (!process.was_attached)
            for_each_image(after(first, last_from_start_up), patching_visit);
        for_each_image(first, libraries_hook);
        for_each_image(first, look_for_runtimes);
        if (last_from_start_up) {
            first = after(first, last_from_start_up);
            for_each_image(first, deep_binding_survey);
            for_each_image(first, deep_binding_undo);
        } else if (process.was_attached) {
            last_from_start_up = image_of_agent(); // attach.c has rebound all that is loaded.
        } else {
            last_from_start_up = last_objects(1);
            warn_if_allocator_comes_first();
            deep_binding_redirect_allocator();
        }
    }
    seen = now;
    patching_settle();
}

void arrivals_notice(void)
{
    // A resolver that the agent calls may load something.
    static PER_THREAD bool inside;
    if (inside || life_is_dormant())
        return;
    inside = true;
    int saved_errno = errno;
    life_finish_starting();
    if (process_is_monitored())
        notice_changes();
    errno = saved_errno;
    inside = false;
}

__attribute__((visibility("default"), alias("arrivals_notice"))) void __gmon_start__(void);

static void (*start_profiling)(void);

static void notice_and_profile(void)
{
    start_profiling();
    arrivals_notice();
}

// A program built with -pg has a __gmon_start__ of its own, which other objects would find first.
__attribute__((constructor)) static void start_agent(void)
{
    arrivals_notice();
    const Elf64_Sym *rival = image_find_function(image_of_program(), "__gmon_start__");
    struct image program;
    if (!rival || !process_is_monitored() || !image_open(image_of_program(), &program))
        return;
    start_profiling = image_function_address(program.map, rival);
    image_redirect_function(&program, "__gmon_start__", notice_and_profile);
}

WATCH(dlmopen)
{
    struct thread *thread = argument[0] != LM_ID_BASE && argument[1] ? thread_enter() : NULL;
    if (!thread)
        return;
    JOURNAL_WARN(thread, "What ", (const char *)argument[1],
                 " acquires is not seen, because "
                 "dlmopen gave it a C library of its own: load it with dlopen to see that");
    thread_leave(thread);
}

HOOK(int, dlclose, void *handle)
{
    int result = REAL(dlclose)(handle);
    retire_modules(false);
    return result;
}
