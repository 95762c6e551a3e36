#include "preload/stack/frames.h"

#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/stack/modules.h"
#include "preload/thread/thread.h"

#include <dlfcn.h>
#include <string.h>

enum { FIRST_TABLE_ENTRIES = 1024, CHUNK_FRAMES = 4096, MAX_NAME_BYTES = 1024 };

// Set in the address of an entry whose module is not loaded.
#define DORMANT (1UL << 63)

struct frame {
    union {
        uint64_t address;
        const char *names; // For a named frame, which has no module.
    };
    uint32_t module;
    uint32_t line;
};

static struct frame_entry no_entries[1];
static const struct frame_table empty_table = {0, no_entries};
_Atomic(const struct frame_table *) frames_table = &empty_table;

static _Atomic(void *) chunks[LEDGER_MAX_FRAMES / CHUNK_FRAMES];
static _Atomic uint32_t last_frame = LEDGER_FRAME_GENERATED;
static size_t entry_count;
static PER_PROCESS lock_word lock;            // For writers of the table.
static PER_PROCESS _Atomic(void *) published; // A bit per frame.

static struct frame *frame_at(uint32_t id)
{
    return (struct frame *)chunks[id / CHUNK_FRAMES] + id % CHUNK_FRAMES;
}

static uint32_t add_frame(struct frame frame)
{
    uint32_t id = last_frame < LEDGER_MAX_FRAMES ? ++last_frame : LEDGER_MAX_FRAMES;
    if (id >= LEDGER_MAX_FRAMES ||
        !memory_install(&chunks[id / CHUNK_FRAMES], CHUNK_FRAMES * sizeof frame, true))
        return 0;
    *frame_at(id) = frame;
    return id;
}

// The entry that has the address, or else the vacant one where it belongs.
static struct frame_entry *entry_for(const struct frame_table *table, uintptr_t address)
{
    for (size_t at = frames_hash(address & ~DORMANT);; at++) {
        struct frame_entry *entry = &table->entries[at & table->mask];
        if (!entry->address || entry->address == address)
            return entry;
    }
}

static void fill(struct frame_entry *entry, uintptr_t address, struct frame_rule rule)
{
    entry->rule = rule;
    store_release(&entry->address, address);
}

// Readers may still be in the old table, so it stays.
static bool make_room(void)
{
    const struct frame_table *old = frames_table;
    if (entry_count < old->mask / 3)
        return true;
    size_t count = old->mask ? 2 * (old->mask + 1) : FIRST_TABLE_ENTRIES;
    struct frame_table *table =
        memory_take_inherited(sizeof *table + count * sizeof *table->entries);
    if (!table)
        return false;
    *table = (struct frame_table){count - 1, (struct frame_entry *)(table + 1)};
    for (const struct frame_entry *entry = old->entries; entry <= old->entries + old->mask;
         entry++) {
        // Modules that have had the same place can leave several dormant entries for an address.
        size_t at = frames_hash(entry->address & ~DORMANT);
        while (entry->address && table->entries[at & table->mask].address)
            at++;
        if (entry->address)
            fill(&table->entries[at & table->mask], entry->address, entry->rule);
    }
    frames_table = table;
    return true;
}

static struct frame_rule remember(uintptr_t address, struct frame_rule rule, struct frame frame,
                                  bool hidden)
{
    const struct frame_rule failed = {.frame = LEDGER_FRAME_GENERATED};
    if (!lock_take(&lock))
        return failed;
    struct frame_entry *entry = make_room() ? entry_for(frames_table, address) : NULL;
    if (entry && !entry->address && (hidden || (rule.frame = add_frame(frame)))) {
        fill(entry, address, rule);
        entry_count++;
    }
    rule = entry && entry->address ? entry->rule : failed;
    lock_drop(&lock);
    return rule;
}

struct frame_rule frames_learn(struct thread *thread, uintptr_t address)
{
    struct dl_find_object found;
    uint32_t module = 0;
    if (_dl_find_object((void *)(address - 1), &found) != 0 ||
        !(module = modules_find(thread, found.dlfo_link_map)))
        return (struct frame_rule){.frame = LEDGER_FRAME_GENERATED};
    struct frame_rule rule = unwinder_learn(address, found.dlfo_eh_frame);
    struct frame frame = {{address - found.dlfo_link_map->l_addr}, module};
    return remember(address, rule, frame, found.dlfo_link_map == image_of_agent());
}

void frames_set_loaded(uint32_t module, bool loaded)
{
    if (!lock_take(&lock))
        return;
    const struct frame_table *table = frames_table;
    for (struct frame_entry *entry = table->entries; entry <= table->entries + table->mask; entry++)
        if (entry->address && entry->rule.frame && frame_at(entry->rule.frame)->module == module)
            entry->address = loaded ? entry->address & ~DORMANT : entry->address | DORMANT;
    lock_drop(&lock);
}

uint32_t frames_add_named(const char *function, const char *file, const char *module, uint32_t line)
{
    const char *const parts[] = {function, file, module};
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        bytes += strnlen(parts[i], MAX_NAME_BYTES) + 1;
    char *names = memory_take_inherited(bytes);
    if (!names)
        return 0;
    char *end = names;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        end = (char *)mempcpy(end, parts[i], strnlen(parts[i], MAX_NAME_BYTES)) + 1;
    return add_frame((struct frame){.names = names, .line = line});
}

uint32_t frames_module(uint32_t frame)
{
    return frame > LEDGER_FRAME_GENERATED && frame <= last_frame ? frame_at(frame)->module : 0;
}

static struct ledger_record *define_named(struct thread *thread, const struct frame *frame)
{
    size_t bytes = 0;
    for (int part = 0; part < 3; part++)
        bytes += strlen(frame->names + bytes) + 1;
    struct ledger_named_frame *record =
        journal_begin(thread, RECORD_NAMED_FRAME, sizeof *record + bytes);
    if (!record)
        return NULL;
    record->line = frame->line;
    memcpy(record->text, frame->names, bytes);
    return &record->record;
}

static struct ledger_record *define_native(struct thread *thread, const struct frame *frame)
{
    struct ledger_frame *record = modules_publish(thread, frame->module)
                                      ? journal_begin(thread, RECORD_FRAME, sizeof *record)
                                      : NULL;
    if (!record)
        return NULL;
    record->address = frame->address;
    record->module = frame->module;
    return &record->record;
}

bool frames_publish(struct thread *thread, const uint32_t *frames, size_t count)
{
    _Atomic uint64_t *bits = memory_install(&published, LEDGER_MAX_FRAMES / 8, false);
    for (size_t i = 0; bits && i < count; i++) {
        uint32_t id = frames[i];
        if (id <= LEDGER_FRAME_GENERATED || id > last_frame || bits[id / 64] >> id % 64 & 1)
            continue;
        const struct frame *frame = frame_at(id);
        struct ledger_record *record =
            frame->module ? define_native(thread, frame) : define_named(thread, frame);
        if (!record)
            return false;
        record->id = id;
        journal_publish(record);
        bits[id / 64] |= 1UL << id % 64;
    }
    return bits != NULL;
}
