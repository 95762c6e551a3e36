#include "preload/heap/heap.h"

#include "preload/base/pages.h"
#include "preload/stack/capture.h"

ALWAYS_INLINE struct thread *enter(void)
{
    struct thread *thread = thread_enter();
    if (unlikely(!thread))
        thread_note_refusal();
    return thread;
}

ALWAYS_INLINE void count_release(struct thread *thread, struct block block, bool is_sampled)
{
    uint64_t weight = is_sampled ? sampling_weight(block.bytes) : 1;
    tally_release(&thread->tally, block.site, block.birth, weight, weight * block.bytes);
}

ALWAYS_INLINE bool remember(struct thread *thread, struct block_place place, const void *address,
                            struct block block, bool is_apart, bool is_sampled)
{
    struct block displaced = {0};
    if (unlikely(!block_map_insert(&thread->buckets, place, (uintptr_t)address, block, is_apart,
                                   &displaced))) {
        pages_note_loss(LOSS_BLOCKS);
        return false;
    }
    if (unlikely(displaced.site))
        count_release(thread, displaced, is_sampled);
    else if (is_sampled)
        ++*sampling_counter(address);
    return true;
}

ALWAYS_INLINE void acquire(const uintptr_t *frame, const void *block, size_t bytes, bool is_apart,
                           bool is_sampled)
{
    struct thread *thread = likely(block) ? enter() : NULL;
    if (unlikely(!thread))
        return;
    if (!is_sampled || sampling_picks(bytes, process.image + (uint64_t)thread->id)) {
        struct block_place place = block_map_find((uintptr_t)block);
        block_map_prefetch(place, (uintptr_t)block);
        uint32_t site = capture_site(thread, frame, KIND_HEAP, "");
        uint64_t weight = is_sampled ? sampling_weight(bytes) : 1;
        if (likely(site) &&
            remember(thread, place, block, (struct block){bytes, site, thread->tally.tick},
                     is_apart, is_sampled))
            tally_acquire(&thread->tally, site, weight, weight * bytes);
    }
    thread_leave(thread);
}

void heap_count_acquired(const uintptr_t *frame, const void *block, size_t bytes, bool is_apart)
{
    acquire(frame, block, bytes, is_apart, false);
}

void heap_sample_acquired(const uintptr_t *frame, const void *block, size_t bytes)
{
    acquire(frame, block, bytes, false, true);
}

ALWAYS_INLINE struct block forget(const void *address, bool count, bool is_sampled)
{
    struct block block = {0};
    struct thread *thread = enter();
    if (unlikely(!thread))
        return block;
    block = block_map_remove(&thread->buckets, (uintptr_t)address);
    if (is_sampled && block.site)
        --*sampling_counter(address);
    if (count && likely(block.site))
        count_release(thread, block, is_sampled);
    if (!count)
        thread->has_resized = true;
    thread_leave(thread);
    return block;
}

void heap_count_released(const void *block)
{
    forget(block, true, false);
}

void heap_sample_released(const void *block)
{
    forget(block, true, true);
}

void heap_released_range(const void *start, size_t bytes)
{
    const uintptr_t step = 1 << BLOCK_MAP_BUCKET_BITS;
    for (uintptr_t base = (uintptr_t)start & ~(step - 1); base < (uintptr_t)start + bytes;
         base += step) {
        struct thread *thread = enter();
        if (!thread)
            return;
        uint8_t keys[BUCKET_MAX_CAPACITY];
        size_t count = block_map_list(&thread->buckets, base, keys);
        thread_leave(thread);
        for (size_t i = 0; i < count; i++) {
            uintptr_t block = base + ((uintptr_t)keys[i] << BLOCK_MAP_GRAIN_BITS);
            if (block - (uintptr_t)start < bytes)
                heap_released((const void *)block);
        }
    }
}

struct block heap_begin_resize(const void *block)
{
    bool is_sampled = sampling_is_on();
    if (!block || (is_sampled && !sampling_may_have(block)))
        return (struct block){0};
    return forget(block, false, is_sampled);
}

void heap_end_resize(const uintptr_t *frame, const void *block, struct block before,
                     const void *resized, size_t bytes, bool failed)
{
    struct thread *thread = before.site ? thread_enter() : NULL;
    if (thread) {
        if (thread->has_resized && (!failed || !remember(thread, (struct block_place){0}, block,
                                                         before, false, sampling_is_on())))
            count_release(thread, before, sampling_is_on());
        thread_leave(thread);
    }
    if (!failed)
        heap_acquired(frame, resized, bytes);
}
