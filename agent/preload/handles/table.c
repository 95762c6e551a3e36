#include "preload/handles/table.h"

#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/handles/clean_up.h"
#include "preload/handles/groups.h"

enum { SHARD_BITS = 6, MIN_CHAINS = 8 };

struct shard {
    _Alignas(64) lock_word lock;
    struct handle **chains;
    struct handle *only_chain; // Serves until there are more handles.
    uint32_t mask;
    uint32_t count;
};

static PER_PROCESS struct shard shards[1 << SHARD_BITS];

static uint64_t hash_name(struct handle_name name)
{
    return hash_word(hash_word(name.scope + name.family) ^ name.key);
}

static struct shard *shard_of(uint64_t hash)
{
    return &shards[hash >> (64 - SHARD_BITS)];
}

static struct handle **chain_at(struct shard *shard, uint32_t index)
{
    return shard->chains ? &shard->chains[index & shard->mask] : &shard->only_chain;
}

static struct handle **chain_of(struct shard *shard, uint64_t hash)
{
    return chain_at(shard, (uint32_t)(hash >> (32 - SHARD_BITS)));
}

static bool is_within(struct handle_name name, struct handle_name first, uint64_t last_key)
{
    return name.key >= first.key && name.key <= last_key && name.scope == first.scope &&
           name.family == first.family;
}

// Locks the name's shard. Returns the link that points to the handle, or the chain's last one.
ALWAYS_INLINE struct handle **lock_link(struct handle_name name, struct shard **shard)
{
    uint64_t hash = hash_name(name);
    *shard = shard_of(hash);
    if (!lock_take(&(*shard)->lock))
        return NULL;
    struct handle **link = chain_of(*shard, hash);
    while (*link && !is_within((*link)->name, name, name.key))
        link = &(*link)->next;
    return link;
}

static void grow(struct shard *shard)
{
    uint32_t old_count = shard->mask + 1;
    uint32_t count = shard->chains ? 2 * old_count : MIN_CHAINS;
    struct handle **old = chain_at(shard, 0);
    struct handle **chains = memory_take(count * sizeof(void *));
    if (!chains)
        return;
    lock_begin_fragile();
    shard->chains = chains;
    shard->mask = count - 1;
    for (uint32_t i = 0; i < old_count; i++) {
        for (struct handle *handle = old[i], *next = NULL; handle; handle = next) {
            next = handle->next;
            struct handle **chain = chain_of(shard, hash_name(handle->name));
            handle->next = *chain;
            *chain = handle;
        }
    }
    lock_end_fragile();
    if (old != &shard->only_chain)
        memory_give_back(old, old_count * sizeof(void *));
}

static struct handle *unlink_handle(struct shard *shard, struct handle **link)
{
    struct handle *handle = *link;
    *link = handle->next;
    shard->count--;
    return handle;
}

void table_release_detached(struct handle *handle)
{
    if (handle->group)
        groups_leave(handle);
    if (likely(!clean_up_test) || !clean_up_keeps(handle))
        rows_give_back(handle);
}

void table_insert(struct handle *handle)
{
    struct shard *shard = NULL;
    struct handle **link = lock_link(handle->name, &shard);
    if (!link)
        return;
    struct handle *stale = *link ? unlink_handle(shard, link) : NULL;
    handle->next = *link;
    *link = handle;
    if (++shard->count > shard->mask + 2)
        grow(shard);
    lock_drop(&shard->lock);
    if (stale)
        table_release_detached(stale);
}

struct handle *table_detach(struct handle_name name)
{
    struct shard *shard = NULL;
    struct handle **link = lock_link(name, &shard);
    if (!link)
        return NULL;
    struct handle *handle = *link ? unlink_handle(shard, link) : NULL;
    lock_drop(&shard->lock);
    return handle;
}

bool table_remove(struct handle_name name)
{
    struct handle *handle = table_detach(name);
    if (handle)
        table_release_detached(handle);
    return handle != NULL;
}

void table_remove_same(struct handle_identity identity)
{
    struct shard *shard = NULL;
    struct handle **link = lock_link(identity.name, &shard);
    if (!link)
        return;
    bool same = *link && *link == identity.handle && (*link)->generation == identity.generation;
    struct handle *handle = same ? unlink_handle(shard, link) : NULL;
    lock_drop(&shard->lock);
    if (handle)
        table_release_detached(handle);
}

void table_remove_range(struct handle_name first, uint64_t last_key)
{
    for (struct shard *shard = shards; shard < shards + COUNT_OF(shards); shard++) {
        if (!lock_take(&shard->lock))
            return;
        for (uint32_t i = 0; i <= shard->mask; i++) {
            for (struct handle **link = chain_at(shard, i); *link;) {
                if (is_within((*link)->name, first, last_key))
                    rows_give_back(unlink_handle(shard, link));
                else
                    link = &(*link)->next;
            }
        }
        lock_drop(&shard->lock);
    }
}

struct handle *table_lock(struct handle_name name)
{
    struct shard *shard = NULL;
    struct handle **link = lock_link(name, &shard);
    struct handle *handle = link ? *link : NULL;
    if (link && !handle)
        lock_drop(&shard->lock);
    return handle;
}

void table_unlock(struct handle *handle)
{
    lock_drop(&shard_of(hash_name(handle->name))->lock);
}
