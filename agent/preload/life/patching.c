#include "preload/life/patching.h"

#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/base/settings.h"
#include "preload/heap/jemalloc_reports.h"
#include "preload/life/planning.h"
#include "preload/loader/hook.h"
#include "preload/loader/linked.h"
#include "preload/patches/candidates.h"
#include "preload/patches/code.h"
#include "preload/patches/probes.h"
#include "preload/thread/thread.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <unistd.h>

struct warning {
    struct warning *next;
    char text[];
};

// A forked child has the same code, and so keeps all of these.
static struct warning *warnings;
static uint32_t outcome;
static uint32_t followed;
static const char *follow;
static bool is_stuck_off;

// A jemalloc that is yet to be asked for reports.
static void *mallctl;
static struct warning *unless_reported;

struct job {
    struct plan_query query;
    struct plan plan;
    struct hook *hooks[PLAN_MAX_HOOKS];
};

static struct warning *compose(const char *const parts[])
{
    size_t bytes = sizeof(struct warning) + 1;
    for (const char *const *part = parts; *part; part++)
        bytes += strlen(*part);
    struct warning *warning = memory_take_inherited(bytes);
    for (char *end = warning ? warning->text : NULL; end && *parts; parts++)
        end = stpcpy(end, *parts);
    return warning;
}
#define COMPOSE(...) compose((const char *const[]){__VA_ARGS__, NULL})

static void warn(struct warning *warning)
{
    struct thread *thread = warning ? thread_enter() : NULL;
    if (!thread)
        return;
    warning->next = warnings;
    warnings = warning;
    JOURNAL_WARN(thread, warning->text);
    thread_leave(thread);
}

static char *keep(const char *text)
{
    struct warning *kept = COMPOSE(text);
    return kept ? kept->text : NULL;
}

// Some libraries have a second set of hooks, which is left for a shared copy.
static bool is_first_set(const struct job *job, const struct library *library)
{
    for (uint32_t i = 0; i < job->query.hook_count; i++)
        if (strcmp(job->hooks[i]->library->signature, library->signature) == 0)
            return job->hooks[i]->library == library;
    return true;
}

static void list_hooks(struct job *job)
{
    const struct library *listed = NULL;
    FOR_EACH_HOOK (hook) {
        if (!hook->library || job->query.hook_count == PLAN_MAX_HOOKS ||
            (hook->library != listed && !is_first_set(job, hook->library)))
            continue;
        listed = hook->library;
        struct plan_hook *row_of_query = &job->query.hooks[job->query.hook_count];
        job->hooks[job->query.hook_count++] = hook;
        row_of_query->replacement = (uintptr_t)hook->replacement;
        strncpy(row_of_query->library, listed->signature, sizeof row_of_query->library - 1);
        strncpy(row_of_query->name, hook->name, sizeof row_of_query->name - 1);
    }
}

static void connect_hooks(const struct job *job, const struct image *program)
{
    for (uint32_t i = 0; i < job->plan.patch_count; i++) {
        const struct plan_patch *patch = &job->plan.patches[i];
        struct hook *hook = patch->hook < job->query.hook_count ? job->hooks[patch->hook] : NULL;
        if (!hook)
            continue;
        hook->real = (void *)patch->made.original;
        hook->library->image = *program;
        hook->library->is_linked_in = true;
        hook->library->part = linked_find_part(hook->library->signature);
    }
    for (uint32_t i = 0; i < job->plan.library_count; i++)
        if (job->plan.libraries[i].is_patched)
            linked_count_allocator(linked_find_part(job->plan.libraries[i].signature),
                                   LINKED_PATCHED);
}

// A library that dlopen has just brought cannot be running yet, whatever threads there are.
static const char *apply(const struct job *job, const struct image *image, void *stubs)
{
    const struct plan *plan = &job->plan;
    if (!(outcome & PLAN_SETTLED) && !__libc_single_threaded)
        return "threads were running before the agent started";
    if (plan->followed && !probes_prepare(plan))
        return "the agent ran out of memory";
    unsigned long mask = raw_block_signals();
    const char *obstacle = code_patch(image, plan, stubs);
    if (!obstacle)
        connect_hooks(job, image);
    raw_restore_signals(mask);
    return obstacle;
}

// Returns whether the stubs are in use.
static bool carry_out(struct job *job, const struct image *image, void *stubs)
{
    struct plan *plan = &job->plan;
    for (char *line = plan->warnings, *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        warn(COMPOSE(line));
    }
    followed |= plan->followed;
    if (plan->library_count && !linked_remember(plan))
        return false;
    const char *obstacle = plan->patch_count ? apply(job, image, stubs) : NULL;
    struct warning *refusal =
        obstacle ? COMPOSE(job->query.name, " cannot be patched, because ", obstacle,
                           ". So this is not followed in it: ", plan->subjects)
                 : NULL;
    const struct plan_library *jemalloc = plan->mallctl ? linked_find_part("mallocx") : NULL;
    if (jemalloc && (obstacle || !jemalloc->is_patched)) {
        mallctl = (void *)plan->mallctl;
        unless_reported = jemalloc->is_patched ? refusal : COMPOSE(plan->unless_reported);
    }
    if (!jemalloc || strcmp(plan->subjects, "jemalloc") != 0)
        warn(refusal);
    outcome |= plan->outcome;
    if (obstacle)
        outcome = (outcome & ~(plan->outcome & PLAN_COUNTED)) | (plan->outcome & PLAN_COUNTED)
                                                                    << PLAN_REFUSED_SHIFT;
    return plan->patch_count && !obstacle;
}

static void patch(const struct image *image, int file, const char *name, bool with_libraries)
{
    struct job *job = memory_map(sizeof *job);
    void *stubs = job ? code_reserve_stubs(image) : NULL;
    const char *obstacle = "there is no free memory near its code";
    if (stubs) {
        struct plan_query *query = &job->query;
        query->bias = image->map->l_addr;
        query->stubs = (uintptr_t)stubs;
        query->probe = *follow ? probes_entry() : 0;
        query->checks_returns = arch_checks_returns();
        query->counts_heap = process.heap_mode != HEAP_OFF;
        query->is_program = image->map == image_of_program();
        strncpy(query->name, name, sizeof query->name - 1);
        strncpy(query->follow, follow, sizeof query->follow - 1);
        if (with_libraries)
            list_hooks(job);
        obstacle = planning_ask(query, file, &job->plan);
    }
    // Otherwise the recorder warns, if it finds that there was anything to patch.
    if (obstacle && *follow)
        warn(COMPOSE("Nothing is followed in ", name, ", because ", obstacle));
    if (stubs && (obstacle || !carry_out(job, image, stubs)))
        raw_syscall(SYS_munmap, stubs, PLAN_STUB_BYTES);
    if (job)
        raw_syscall(SYS_munmap, job, sizeof *job);
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void visit_program(const struct image *program)
{
    static char path[PATH_MAX];
    const char *text = settings_find(settings_environment(), FOLLOW_VARIABLE);
    follow = text && *text ? keep(text) ?: "" : "";
    bool with_libraries = candidate_may_hold_library(program);
    if (!with_libraries && !*follow)
        return;
    raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    int file = (int)raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (file >= 0 && (candidate_has_symbols(program, file, path, *follow) ||
                      candidate_is_followed(program, last_part(path), follow)))
        patch(program, file, last_part(path), with_libraries);
    raw_syscall(SYS_close, file);
}

static void visit_library(const struct image *library)
{
    const char *path = library->map->l_name;
    if (!follow || !*follow || !candidate_is_followed(library, last_part(path), follow))
        return;
    // The agent calls these itself.
    bool is_own = library->map == image_of_libc() || library->map == image_of_agent();
    int file = is_own ? -1 : (int)raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file >= 0)
        patch(library, file, last_part(path), false);
    raw_syscall(SYS_close, file);
}

void patching_visit(const struct image *image)
{
    if (image->map == image_of_program())
        visit_program(image);
    else
        visit_library(image);
}

static void publish_outcome(void)
{
    ledger->followed = followed;
    ledger->linked_in = outcome;
}

void patching_settle(void)
{
    // jemalloc reads its settings from the environment, which libc may not have set yet.
    if (mallctl && !environ)
        return;
    if (mallctl) {
        const struct plan_library *jemalloc = linked_find_part("mallocx");
        void *control = mallctl;
        mallctl = NULL;
        linked_count_allocator(jemalloc, LINKED_REPORTED);
        if (jemalloc_reports_start(control)) {
            outcome |= PLAN_ALLOCATOR_COUNTED;
        } else {
            linked_count_allocator(jemalloc, LINKED_UNSEEN);
            warn(unless_reported);
        }
    }
    outcome |= PLAN_SETTLED;
    publish_outcome();
}

void patching_publish(struct thread *thread)
{
    for (const struct warning *warning = warnings; warning; warning = warning->next)
        JOURNAL_WARN(thread, warning->text);
    if (is_stuck_off)
        JOURNAL_WARN(thread, "Its patches could not be put back after a detach, so linked-in "
                             "libraries and followed pairs are not seen; restart it under tenure");
    publish_outcome();
}

void patching_suspend(void)
{
    code_switch(false);
    jemalloc_reports_suspend();
}

// With only some of them on, blocks would be seen to come and not to go.
void patching_resume(void)
{
    is_stuck_off = !code_switch(true) || !jemalloc_reports_resume();
    if (is_stuck_off)
        patching_suspend();
}
