#include "preload/stack/sites.h"

#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/stack/frames.h"
#include "preload/stack/runs.h"
#include "preload/thread/thread.h"

#include <string.h>

enum {
    SHARD_BITS = 5,
    MIN_SHARD_ENTRIES = 32,
    // Past each bound, new stacks are cut shorter: first to a few frames, then to none.
    MAX_WHOLE_SITES = LEDGER_MAX_SITES / 2,
    MAX_SHORT_SITES = LEDGER_MAX_SITES - 4096,
    SHORT_DEPTH = 4,
    // The first sites share no frames: for so few, the index would cost more than it saves.
    UNSHARED_SITES = 1024,
};

struct entry {
    uint32_t hash;
    uint32_t site;
};

struct shard {
    _Alignas(64) lock_word lock;
    struct entry *entries;
    uint32_t capacity;
    uint32_t count;
};

static PER_PROCESS struct shard shards[1 << SHARD_BITS];
static PER_PROCESS _Atomic uint32_t last_site;

uint32_t sites_count(void)
{
    return load_relaxed(&last_site);
}

struct site_key sites_key_of(const struct ledger_site *record, uint32_t frames[LEDGER_MAX_DEPTH])
{
    return (struct site_key){record->kind,
                             record->flags,
                             record->owner,
                             runs_unpack(record, frames),
                             frames,
                             (const char *)(record->frames + record->depth),
                             record->acquirer_bytes};
}

// The multiplications are independent, so the processor can overlap them.
static uint64_t hash_key(const struct site_key *key)
{
    uint64_t hash = (uint64_t)key->owner << 8 | key->kind;
    for (uint32_t i = 0; i < key->depth; i++)
        hash = (hash << 7 | hash >> 57) + hash_word(key->frames[i]);
    return hash_word(hash ^ hash >> 32);
}

static bool has_key(uint32_t site, const struct site_key *key)
{
    uint32_t frames[LEDGER_MAX_DEPTH];
    struct site_key other = sites_key_of(journal_site(site), frames);
    return other.kind == key->kind && other.flags == key->flags && other.owner == key->owner &&
           other.depth == key->depth && other.acquirer_bytes == key->acquirer_bytes &&
           memcmp(other.frames, key->frames, key->depth * sizeof *key->frames) == 0 &&
           memcmp(other.acquirer, key->acquirer, key->acquirer_bytes) == 0;
}

// With no key, finds a vacant entry.
static struct entry *find(const struct shard *shard, uint32_t hash, const struct site_key *key)
{
    for (uint32_t at = hash;; at++) {
        struct entry *entry = &shard->entries[at & (shard->capacity - 1)];
        if (!entry->site || (key && entry->hash == hash && has_key(entry->site, key)))
            return entry;
    }
}

static bool make_room(struct shard *shard)
{
    if (shard->count < shard->capacity / 4 * 3)
        return true;
    struct entry *old = shard->entries;
    uint32_t old_capacity = shard->capacity;
    uint32_t capacity = old ? 2 * old_capacity : MIN_SHARD_ENTRIES;
    struct entry *entries = memory_take(capacity * sizeof *entries);
    if (!entries)
        return false;
    lock_begin_fragile();
    shard->entries = entries;
    shard->capacity = capacity;
    for (uint32_t i = 0; old && i < old_capacity; i++)
        if (old[i].site)
            *find(shard, old[i].hash, NULL) = old[i];
    lock_end_fragile();
    memory_give_back(old, old_capacity * sizeof *old);
    return true;
}

static uint32_t define(struct thread *thread, const struct site_key *key)
{
    uint32_t site = ++last_site;
    struct ledger_site **place = journal_place_of_site(site);
    if (!place || !frames_publish(thread, key->frames, key->depth))
        return 0;
    // A forked child reads some sites of its parent's, but could not find the others that they
    // name.
    bool shares = site > UNSHARED_SITES && !kind_traits[key->kind].inherited;
    uint32_t words[LEDGER_MAX_DEPTH];
    uint32_t count = shares ? runs_pack(key->frames, key->depth, words) : key->depth;
    size_t frame_bytes = count * sizeof *words;
    struct ledger_site *record =
        journal_begin(thread, RECORD_SITE, sizeof *record + frame_bytes + key->acquirer_bytes);
    if (!record)
        return 0;
    record->record.id = site;
    record->owner = key->owner;
    record->kind = key->kind;
    record->flags = (uint8_t)key->flags;
    record->depth = (uint8_t)count;
    record->acquirer_bytes = (uint8_t)key->acquirer_bytes;
    memcpy(mempcpy(record->frames, shares ? words : key->frames, frame_bytes), key->acquirer,
           key->acquirer_bytes);
    journal_publish(&record->record);
    *place = record;
    if (shares && count == key->depth)
        runs_offer(record);
    return site;
}

static uint32_t intern_below(struct thread *thread, const struct site_key *key, uint32_t limit)
{
    uint64_t hash = hash_key(key);
    struct shard *shard = &shards[hash >> (64 - SHARD_BITS)];
    uint32_t short_hash = (uint32_t)(hash >> (32 - SHARD_BITS));
    if (!lock_take(&shard->lock))
        return 0;
    bool has_room = make_room(shard);
    struct entry *entry = shard->entries ? find(shard, short_hash, key) : NULL;
    if (entry && !entry->site && has_room && last_site < limit) {
        *entry = (struct entry){short_hash, define(thread, key)};
        shard->count++;
    }
    uint32_t site = entry ? entry->site : 0;
    lock_drop(&shard->lock);
    return site;
}

uint32_t sites_intern(struct thread *thread, struct site_key key)
{
    if (key.acquirer_bytes > UINT8_MAX)
        key.acquirer_bytes = UINT8_MAX;
    uint32_t site = intern_below(thread, &key, MAX_WHOLE_SITES);
    if (site)
        return site;

    pages_note_loss(LOSS_DEPTH);
    if (key.depth > SHORT_DEPTH) {
        key.depth = SHORT_DEPTH;
        key.flags |= SITE_TRUNCATED;
    }
    if ((site = intern_below(thread, &key, MAX_SHORT_SITES)))
        return site;

    pages_note_loss(LOSS_SITES);
    key.flags = (key.flags & SITE_ESTIMATED) | SITE_OVERFLOW;
    key.owner = key.depth = key.acquirer_bytes = 0;
    return intern_below(thread, &key, LEDGER_MAX_SITES);
}
