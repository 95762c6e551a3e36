// The allocator is wrapped as tracemalloc wraps it, with the GIL held, when it asks for an arena
// beyond those that a bare interpreter needs. So short scripts pay nothing, and by then the
// interpreter has chosen its allocator. From then on the samples stand for the arenas.
#include "runtimes/python/hooks/objects.h"

#include "preload/heap/block_map.h"
#include "preload/loader/hook.h"
#include "preload/thread/thread.h"
#include "runtimes/python/hooks/containers.h"
#include "runtimes/python/hooks/interpreter.h"
#include "runtimes/python/hooks/numbers.h"
#include "runtimes/python/hooks/samples.h"

#include <stdlib.h>
#include <string.h>

enum {
    DOMAIN_MEM = 1,
    DOMAIN_OBJECT = 2,
    MAX_SMALL_BYTES = 512,
    MIN_ARENA_BYTES =
        256 << 10, // Smaller pieces are of a thread's stack of frames, and are not counted.
    BARE_ARENAS = 2,
};

static struct python_arena_allocator real_arenas;
static struct python_allocator real; // Both domains have the same.
static _Atomic unsigned arenas;
static _Atomic bool is_wrapped;

// Interpreters with a GIL each may race for this, which only moves a sample.
static _Atomic ptrdiff_t bytes_to_sample = SAMPLES_INTERVAL_BYTES;

ALWAYS_INLINE bool is_picked(size_t bytes)
{
    ptrdiff_t left = load_relaxed(&bytes_to_sample) - (ptrdiff_t)bytes;
    if (unlikely(bytes > MAX_SMALL_BYTES))
        return false;
    store_relaxed(&bytes_to_sample, left);
    return unlikely(left < 0);
}

static void unwrap(void);

static void draw_next_sample(void)
{
    static _Atomic uint64_t random = 1;
    uint64_t drawn = load_relaxed(&random) * 0xf1357aea2e62a9c5;
    store_relaxed(&random, drawn);
    store_relaxed(&bytes_to_sample, (ptrdiff_t)((drawn >> 32) % (2 * SAMPLES_INTERVAL_BYTES)));
}

// A large block that shrinks stays with malloc, and has been counted there.
static void *sample(const uintptr_t *frame, void *block, size_t bytes, bool may_be_object)
{
    if (!process_pin()) {
        unwrap();
        return block;
    }
    if (block && bytes && !block_map_may_have((uintptr_t)block))
        samples_add(frame, block, bytes, may_be_object);
    process_unpin();
    return block;
}

// A sample is zeroed, so that what an earlier object left there is not taken for its type.
static __attribute__((noinline)) void *allocate_slowly(void *context, size_t bytes,
                                                       bool may_be_object, bool picked)
{
    if (picked)
        draw_next_sample();
    enum reuse reuse = may_be_object ? numbers_reuse(bytes) : REUSE_NONE;
    if (reuse == REUSE_UNSAMPLED || (reuse == REUSE_NONE && !picked))
        return real.malloc(context, bytes);
    if (may_be_object)
        numbers_expect_sample(bytes);
    return sample(FRAME, real.calloc(context, 1, bytes), bytes, may_be_object);
}

static __attribute__((noinline)) void *sample_zeroed(void *context, size_t bytes,
                                                     bool may_be_object)
{
    draw_next_sample();
    return sample(FRAME, real.calloc(context, 1, bytes), bytes, may_be_object);
}

static __attribute__((noinline)) void *resize_slowly(void *context, void *block, size_t bytes,
                                                     bool may_be_object, bool picked)
{
    if (samples_may_have(block))
        samples_remove(block);
    void *resized = real.realloc(context, block, bytes);
    if (!picked)
        return resized;
    draw_next_sample();
    return sample(FRAME, resized, bytes, may_be_object);
}

static __attribute__((noinline)) void free_slowly(void *context, void *block)
{
    bool was_sampled = samples_may_have(block) && samples_remove(block);
    if (was_sampled)
        interpreter_notice_end();
    if (block)
        numbers_note_free(block, was_sampled);
    real.free(context, block);
}

ALWAYS_INLINE bool may_be_number(size_t bytes)
{
    return unlikely(load_relaxed(&numbers_diverted)) && bytes <= PY_NUMBER_MAX_BYTES;
}

#define WRAPPERS(domain, may_be_object)                                                      \
    static JUMPING void *domain##_malloc(void *context, size_t bytes)                        \
    {                                                                                        \
        bool picked = is_picked(bytes);                                                      \
        return picked || ((may_be_object) && may_be_number(bytes))                           \
                   ? allocate_slowly(context, bytes, may_be_object, picked)                  \
                   : real.malloc(context, bytes);                                            \
    }                                                                                        \
    static JUMPING void *domain##_calloc(void *context, size_t count, size_t size)           \
    {                                                                                        \
        /* The interpreter has checked the product. */                                       \
        return is_picked(count * size) ? sample_zeroed(context, count * size, may_be_object) \
                                       : real.calloc(context, count, size);                  \
    }                                                                                        \
    static JUMPING void *domain##_realloc(void *context, void *block, size_t bytes)          \
    {                                                                                        \
        bool picked = is_picked(bytes);                                                      \
        return picked || unlikely(samples_may_have(block))                                   \
                   ? resize_slowly(context, block, bytes, may_be_object, picked)             \
                   : real.realloc(context, block, bytes);                                    \
    }

WRAPPERS(buffer, false)
WRAPPERS(object, true)

static JUMPING void buffer_free(void *context, void *block)
{
    if (unlikely(samples_may_have(block)))
        free_slowly(context, block);
    else
        real.free(context, block);
}

static JUMPING void object_free(void *context, void *block)
{
    if (unlikely(samples_may_have(block) | load_relaxed(&numbers_diverted)))
        free_slowly(context, block);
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
                                                    buffer_realloc, buffer_free});
    python.set_allocator(DOMAIN_OBJECT,
                         &(struct python_allocator){real.context, object_malloc, object_calloc,
                                                    object_realloc, object_free});
    containers_watch();
    numbers_watch();
}

// After a detach, unless other hooks have been put over these.
static void unwrap(void)
{
    struct python_allocator objects = {0};
    struct python_allocator buffers = {0};
    python.get_allocator(DOMAIN_OBJECT, &objects);
    python.get_allocator(DOMAIN_MEM, &buffers);
    if (!process.has_left || objects.free != object_free || buffers.free != buffer_free)
        return;
    containers_unwatch();
    numbers_unwatch();
    python.set_allocator(DOMAIN_MEM, &real);
    python.set_allocator(DOMAIN_OBJECT, &real);
    is_wrapped = false;
}

static void *take_arena(void *context, size_t bytes)
{
    atomic_thread_fence(memory_order_acquire); // An attach sets this up without the GIL.
    python.landmarks.interpreter = (uintptr_t)python.main_interpreter();
    if (bytes >= MIN_ARENA_BYTES && !is_wrapped && !process.has_left && ++arenas > BARE_ARENAS)
        wrap();
    if (bytes >= MIN_ARENA_BYTES && !is_wrapped)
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
    atomic_thread_fence(memory_order_release);
    python.set_arena_allocator(
        &(struct python_arena_allocator){real_arenas.context, take_arena, real_arenas.free});
}
