// The allocator is wrapped as tracemalloc wraps it, with the GIL held, when it asks for an arena
// beyond those that a bare interpreter needs. So short scripts pay nothing, and by then the
// interpreter has chosen its allocator. From then on the samples stand for the arenas.
#include "runtimes/python/hooks/objects.h"

#include "preload/heap/block_map.h"
#include "preload/loader/hook.h"
#include "preload/thread/thread.h"
#include "runtimes/python/hooks/interpreter.h"
#include "runtimes/python/hooks/samples.h"

#include <stdlib.h>
#include <string.h>

enum {
    DOMAIN_MEM = 1,
    DOMAIN_OBJECT = 2,
    MAX_SMALL_BYTES = 512,
    MIN_ARENA_BYTES = 256 << 10, // The stack of frames takes smaller pieces in the same way.
    BARE_ARENAS = 2,
    FOLLOWED_CALLS = 24,
};

static struct python_arena_allocator real_arenas;
static struct python_allocator real; // Both domains have the same.
static _Atomic unsigned arenas;
static _Atomic bool is_wrapped;

// Interpreters with a GIL each may race for this, which only moves a sample.
static _Atomic ptrdiff_t bytes_to_sample = SAMPLES_INTERVAL_BYTES;

// After a sample, that is kept negative for some calls, and the true figure is here.
static _Atomic int calls_to_follow;
static _Atomic ptrdiff_t bytes_set_aside;

ALWAYS_INLINE bool is_picked(size_t bytes)
{
    ptrdiff_t left = load_relaxed(&bytes_to_sample) - (ptrdiff_t)bytes;
    if (unlikely(bytes > MAX_SMALL_BYTES))
        return false;
    store_relaxed(&bytes_to_sample, left);
    return unlikely(left < 0);
}

static void unwrap(void);

// For a call that is_picked: whether that was only to follow the last sample.
static bool only_follows(const uintptr_t *frame, size_t bytes)
{
    int calls = load_relaxed(&calls_to_follow);
    if (calls == 0)
        return false;
    ptrdiff_t left = load_relaxed(&bytes_set_aside) - (ptrdiff_t)bytes;
    calls = samples_follow(frame) ? calls - 1 : 0;
    store_relaxed(&calls_to_follow, calls);
    store_relaxed(&bytes_set_aside, left);
    store_relaxed(&bytes_to_sample, calls ? -1 : left);
    return left >= 0;
}

// A large block that shrinks stays with malloc, and has been counted there.
static void *sample(const uintptr_t *frame, void *block, size_t bytes, bool may_be_object)
{
    static _Atomic uint64_t random = 1;
    random = random * 0xf1357aea2e62a9c5;
    calls_to_follow = FOLLOWED_CALLS;
    bytes_to_sample = -1;
    bytes_set_aside = (ptrdiff_t)((random >> 32) % (2 * SAMPLES_INTERVAL_BYTES));
    if (!process_pin()) {
        unwrap();
        return block;
    }
    if (block && bytes && !block_map_may_have((uintptr_t)block))
        samples_add(frame, block, bytes, may_be_object);
    process_unpin();
    return block;
}

// Zeroed, so that what an earlier object left there is not taken for its type.
static __attribute__((noinline)) void *sample_new(void *context, size_t bytes, bool may_be_object)
{
    bool follows = only_follows(FRAME, bytes);
    void *block = real.calloc(context, 1, bytes);
    return follows ? block : sample(FRAME, block, bytes, may_be_object);
}

static __attribute__((noinline)) void *sample_resized(void *context, void *block, size_t bytes,
                                                      bool may_be_object)
{
    if (samples_may_have(block))
        samples_remove(block);
    void *resized = real.realloc(context, block, bytes);
    return is_picked(bytes) && !only_follows(FRAME, bytes)
               ? sample(FRAME, resized, bytes, may_be_object)
               : resized;
}

static __attribute__((noinline)) void free_sampled(void *context, void *block)
{
    samples_remove(block);
    real.free(context, block);
}

// These run for every object, and need no frame of their own.
#ifdef __clang__
#define JUMPING
#else
#define JUMPING __attribute__((optimize("optimize-sibling-calls", "omit-frame-pointer")))
#endif

#define WRAPPERS(domain, may_be_object)                                                   \
    static JUMPING void *domain##_malloc(void *context, size_t bytes)                     \
    {                                                                                     \
        return is_picked(bytes) ? sample_new(context, bytes, may_be_object)               \
                                : real.malloc(context, bytes);                            \
    }                                                                                     \
    static JUMPING void *domain##_calloc(void *context, size_t count, size_t size)        \
    {                                                                                     \
        /* The interpreter has checked the product. */                                    \
        return is_picked(count * size) ? sample_new(context, count * size, may_be_object) \
                                       : real.calloc(context, count, size);               \
    }                                                                                     \
    static JUMPING void *domain##_realloc(void *context, void *block, size_t bytes)       \
    {                                                                                     \
        return block ? sample_resized(context, block, bytes, may_be_object)               \
                     : domain##_malloc(context, bytes);                                   \
    }

WRAPPERS(buffer, false)
WRAPPERS(object, true)

static JUMPING void any_free(void *context, void *block)
{
    if (unlikely(samples_may_have(block)))
        free_sampled(context, block);
    else
        real.free(context, block);
}

// Under other hooks it has no name. Whoever removed those later would remove ours too.
static void wrap(void)
{
    const char *name = python.allocator_name();
    if (!name || strcmp(name, "pymalloc") != 0 || atomic_exchange(&is_wrapped, true))
        return;
    python.get_allocator(DOMAIN_OBJECT, &real);
    python.set_allocator(DOMAIN_MEM,
                         &(struct python_allocator){real.context, buffer_malloc, buffer_calloc,
                                                    buffer_realloc, any_free});
    python.set_allocator(DOMAIN_OBJECT,
                         &(struct python_allocator){real.context, object_malloc, object_calloc,
                                                    object_realloc, any_free});
}

// After a detach, unless other hooks have been put over these.
static void unwrap(void)
{
    struct python_allocator objects = {0};
    struct python_allocator buffers = {0};
    python.get_allocator(DOMAIN_OBJECT, &objects);
    python.get_allocator(DOMAIN_MEM, &buffers);
    if (!process.has_left || objects.free != any_free || buffers.free != any_free)
        return;
    python.set_allocator(DOMAIN_MEM, &real);
    python.set_allocator(DOMAIN_OBJECT, &real);
    is_wrapped = false;
}

static void *take_arena(void *context, size_t bytes)
{
    python.landmarks.interpreter = (uintptr_t)python.main_interpreter();
    if (bytes >= MIN_ARENA_BYTES && !is_wrapped && !process.has_left && ++arenas > BARE_ARENAS)
        wrap();
    if (bytes < MIN_ARENA_BYTES || !is_wrapped)
        return real_arenas.alloc(context, bytes);
    struct thread *previous = thread_mute();
    void *arena = real_arenas.alloc(context, bytes);
    thread_unmute(previous);
    return arena;
}

static void warn_of_mimalloc(void)
{
    const char *chosen = getenv("PYTHONMALLOC");
    struct thread *thread = chosen && strstr(chosen, "mimalloc") ? thread_enter() : NULL;
    if (!thread)
        return;
    JOURNAL_WARN(thread, "Python's objects are seen only as mappings, because PYTHONMALLOC chooses "
                         "mimalloc: unset it to see their lines");
    thread_leave(thread);
}

void objects_watch(void)
{
    arenas = 0;
    is_wrapped = false;
    if (process.heap_mode == HEAP_OFF)
        return;
    warn_of_mimalloc();
    python.get_arena_allocator(&real_arenas);
    python.set_arena_allocator(
        &(struct python_arena_allocator){real_arenas.context, take_arena, real_arenas.free});
}
