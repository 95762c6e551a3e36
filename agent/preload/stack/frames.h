// Numbers return addresses and remembers their rules. Readers take no lock.
// A forked child keeps all of it.
#pragma once

#include "preload/stack/unwinder.h"

struct thread;

struct frame_entry {
    _Atomic uintptr_t address;
    struct frame_rule rule;
};

struct frame_table {
    size_t mask;
    struct frame_entry *entries;
};

INTERNAL _Atomic(const struct frame_table *) frames_table;

struct frame_rule frames_learn(struct thread *thread, uintptr_t address);

// A shift, not a multiplication: each step of a walk waits for this.
ALWAYS_INLINE size_t frames_hash(uintptr_t address)
{
    return address ^ address >> 13;
}

// `room` is for a rule that has yet to be learnt. A pointer spares unpacking fields that go unused.
ALWAYS_INLINE const struct frame_rule *frames_find(struct thread *thread, uintptr_t address,
                                                   struct frame_rule *room)
{
    const struct frame_table *table = load_acquire(&frames_table);
    for (size_t at = frames_hash(address);; at++) {
        const struct frame_entry *entry = &table->entries[at & table->mask];
        uintptr_t present = load_acquire(&entry->address);
        if (likely(present == address))
            return &entry->rule;
        if (!present) {
            *room = frames_learn(thread, address);
            return room;
        }
    }
}

// Hides a module's frames while other code may be at their addresses.
void frames_set_loaded(uint32_t module, bool loaded);

// A frame that has no address, such as a Java method's. The caller keeps the id. Zero on failure.
uint32_t frames_add_named(const char *function, const char *file, const char *module,
                          uint32_t line);

// The number that modules_find gave its object. Zero if it lies in none.
uint32_t frames_module(uint32_t frame);

// Makes sure that this process's ledger defines the frames.
bool frames_publish(struct thread *thread, const uint32_t *frames, size_t count);
