// A block has no type until its allocation has returned, and most die at once. So a sample is
// counted only if it lives until the next is taken.
#include "runtimes/python/hooks/samples.h"

#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/stack/capture.h"
#include "runtimes/python/hooks/types.h"

enum { MIN_CHAIN_BITS = 8 };

struct sample {
    struct sample *next;
    uintptr_t key; // The address, inverted.
    uint32_t site;
    uint32_t birth;
    uint32_t heir; // While it is vacant, the site that is likeliest to take it.
    uint16_t bytes;
    bool may_be_object;
    bool is_counted;
};

_Atomic uint8_t samples_filter[1 << SAMPLES_FILTER_BITS];

static PER_PROCESS lock_word lock;
static PER_PROCESS struct sample **chains;
static PER_PROCESS unsigned chain_bits;
static PER_PROCESS size_t count;
static PER_PROCESS uintptr_t newborn;

static struct sample **link_of(uintptr_t key)
{
    struct sample **link = &chains[hash_word(key) >> (64 - chain_bits)];
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

static bool make_room(void)
{
    size_t old_count = chains ? 1UL << chain_bits : 0;
    if (count < old_count)
        return true;
    unsigned bits = chains ? chain_bits + 1 : MIN_CHAIN_BITS;
    struct sample **old = chains;
    struct sample **fresh = memory_take(sizeof(void *) << bits);
    if (!fresh)
        return false;
    lock_begin_fragile();
    chains = fresh;
    chain_bits = bits;
    for (size_t i = 0; i < old_count; i++)
        for (struct sample *sample = NULL; (sample = old[i]);) {
            old[i] = sample->next;
            sample->next = NULL;
            *link_of(sample->key) = sample;
        }
    lock_end_fragile();
    memory_give_back(old, old_count * sizeof(void *));
    return true;
}

static uint64_t weight_of(const struct sample *sample)
{
    return (SAMPLES_INTERVAL_BYTES + sample->bytes / 2) / sample->bytes;
}

// A counter that has overflowed stays as it is.
static void change_counter(const void *block, int change)
{
    _Atomic uint8_t *counter = samples_counter(block);
    if (*counter < UINT8_MAX)
        store_relaxed(counter, *counter + change);
}

static void forget(struct thread *thread, const void *block)
{
    struct sample **link = chains ? link_of(~(uintptr_t)block) : NULL;
    struct sample *sample = link ? *link : NULL;
    if (!sample)
        return;
    *link = sample->next;
    count--;
    change_counter(block, -1);
    if (sample->is_counted)
        tally_release(&thread->tally, sample->site, sample->birth, weight_of(sample),
                      weight_of(sample) * sample->bytes);
    memory_give_back(sample, sizeof *sample);
}

static void count_survivor(struct thread *thread, struct sample *sample)
{
    char type[TYPES_NAME_BYTES] = "buffer";
    if (sample->may_be_object)
        types_name((const void *)~sample->key, sample->bytes, type);
    uint32_t frames[LEDGER_MAX_DEPTH];
    struct site_key key = sites_key_of(journal_site(sample->site), frames);
    key.flags |= SITE_ESTIMATED;
    key.acquirer = type;
    key.acquirer_bytes = strlen(type);
    sample->site = sites_intern(thread, key);
    sample->birth = thread->tally.tick;
    sample->is_counted = sample->site != 0;
    if (sample->is_counted)
        tally_acquire(&thread->tally, sample->site, weight_of(sample),
                      weight_of(sample) * sample->bytes);
}

void samples_add(const uintptr_t *frame, const void *block, size_t bytes, bool may_be_object)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    uint32_t site = capture_site(thread, frame, KIND_OBJECT, "");
    if (site && lock_take(&lock)) {
        forget(thread, block); // An interpreter that is started again may have dropped its arenas.
        struct sample *sample = newborn ? *link_of(newborn) : NULL;
        if (sample)
            count_survivor(thread, sample);
        newborn = 0;
        if (make_room() && (sample = memory_take(sizeof *sample))) {
            newborn = ~(uintptr_t)block;
            *sample = (struct sample){NULL, newborn, site, .bytes = (uint16_t)bytes, may_be_object};
            change_counter(block, 1);
            *link_of(newborn) = sample;
            count++;
        }
        lock_drop(&lock);
    }
    thread_leave(thread);
}

bool samples_follow(const uintptr_t *frame)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return false;
    enum occupancy occupancy = OCCUPANCY_FIXED;
    if (lock_take(&lock)) {
        struct sample *sample = newborn ? *link_of(newborn) : NULL;
        if (sample)
            occupancy = types_occupancy((const void *)~sample->key, sample->bytes);
        if (occupancy == OCCUPANCY_TAKEN && sample->heir)
            sample->site = sample->heir;
        lock_drop(&lock);
    }
    uint32_t heir =
        occupancy == OCCUPANCY_VACANT ? capture_site(thread, frame, KIND_OBJECT, "") : 0;
    if (heir && lock_take(&lock)) {
        struct sample *sample = newborn ? *link_of(newborn) : NULL;
        if (sample)
            sample->heir = heir;
        lock_drop(&lock);
    }
    thread_leave(thread);
    return occupancy != OCCUPANCY_FIXED;
}

void samples_remove(const void *block)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    if (lock_take(&lock)) {
        forget(thread, block);
        lock_drop(&lock);
    }
    thread_leave(thread);
}
