// A block has no type until its allocation has returned, and most die at once. So a sample is
// counted only if it lives until the next is taken.
#include "runtimes/python/hooks/samples.h"

#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/stack/capture.h"
#include "runtimes/python/hooks/interpreter.h"
#include "runtimes/python/hooks/types.h"

#define BUFFER "buffer"

enum { MIN_CHAIN_BITS = 8, REVIEWED_CHAINS = 2 };

// Where something is counted. The site is zero while it is not.
struct account {
    uint32_t site;
    uint32_t birth;
};

struct sample {
    struct sample *next;
    uintptr_t key; // The address, inverted.
    uint32_t site;
    uint16_t bytes;
    bool may_be_object;
    uint8_t dict_offset; // Zero unless it holds a dict.
    struct account own;
    struct account keys; // See types_has_recycled_keys.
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

static void open_account(struct thread *thread, const struct sample *sample,
                         struct account *account, const char *type, size_t bytes)
{
    uint32_t frames[LEDGER_MAX_DEPTH];
    struct site_key key = sites_key_of(journal_site(sample->site), frames);
    key.flags |= SITE_ESTIMATED;
    key.acquirer = type;
    key.acquirer_bytes = strlen(type);
    *account = (struct account){sites_intern(thread, key), thread->tally.tick};
    if (account->site)
        tally_acquire(&thread->tally, account->site, weight_of(sample), weight_of(sample) * bytes);
}

static void close_account(struct thread *thread, const struct sample *sample,
                          struct account *account, size_t bytes)
{
    if (account->site)
        tally_release(&thread->tally, account->site, account->birth, weight_of(sample),
                      weight_of(sample) * bytes);
    account->site = 0;
}

static bool forget(struct thread *thread, const void *block)
{
    struct sample **link = chains ? link_of(~(uintptr_t)block) : NULL;
    struct sample *sample = link ? *link : NULL;
    if (!sample)
        return false;
    *link = sample->next;
    count--;
    change_counter(block, -1);
    close_account(thread, sample, &sample->own, sample->bytes);
    close_account(thread, sample, &sample->keys, python.layout.recycled_keys_bytes);
    memory_give_back(sample, sizeof *sample);
    return true;
}

static void review_keys(struct thread *thread, struct sample *sample)
{
    size_t bytes = python.layout.recycled_keys_bytes;
    if (!sample->dict_offset)
        return;
    if (!types_has_recycled_keys((const char *)~sample->key + sample->dict_offset))
        close_account(thread, sample, &sample->keys, bytes);
    else if (!sample->keys.site)
        open_account(thread, sample, &sample->keys, BUFFER, bytes);
}

// A dict may be filled, or outgrow its first table, long after it was counted.
static void review_some(struct thread *thread)
{
    static PER_PROCESS size_t turn;
    for (int i = 0; chains && i < REVIEWED_CHAINS; i++)
        for (struct sample *sample = chains[turn++ % (1UL << chain_bits)]; sample;
             sample = sample->next)
            review_keys(thread, sample);
}

static void count_survivor(struct thread *thread, struct sample *sample)
{
    const char *block = (const char *)~sample->key;
    if (types_is_recycled_keys(block, sample->bytes)) {
        forget(thread, block);
        return;
    }
    char type[TYPES_NAME_BYTES] = BUFFER;
    const char *object = sample->may_be_object ? types_find_object(block, sample->bytes) : NULL;
    if (object)
        types_name(object, type);
    if (object && types_is_dict(object) && object + PY_DICT_VALUES < block + sample->bytes)
        sample->dict_offset = (uint8_t)(object - block);
    open_account(thread, sample, &sample->own, type, sample->bytes);
    review_keys(thread, sample);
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
        review_some(thread);
        if (make_room() && (sample = memory_take(sizeof *sample))) {
            newborn = ~(uintptr_t)block;
            *sample = (struct sample){NULL, newborn, site, (uint16_t)bytes, may_be_object};
            change_counter(block, 1);
            *link_of(newborn) = sample;
            count++;
        }
        lock_drop(&lock);
    }
    thread_leave(thread);
}

static bool look_up(const void *block, bool removes)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return false;
    bool is_found = false;
    if (lock_take(&lock)) {
        is_found = removes ? forget(thread, block) : chains && *link_of(~(uintptr_t)block);
        lock_drop(&lock);
    }
    thread_leave(thread);
    return is_found;
}

bool samples_has(const void *block)
{
    return look_up(block, false);
}

bool samples_remove(const void *block)
{
    return look_up(block, true);
}
