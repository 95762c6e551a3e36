#include "runtimes/jvm/library/slots.h"

#include <pthread.h>
#include <stdlib.h>

// Some drivers lose nothing when an open statement is collected, so a program may do that for
// ever. It must not be tenure that runs it out of memory.
#define MAX_COLLECTED 100000
#define TEXT_OF(number) #number
#define EXPANDED_TEXT_OF(number) TEXT_OF(number)

enum { MAX_SLOTS = 1 << 24 };

// Links are indexes, and zero is none.
struct slot {
    uint32_t generation;
    uint32_t parent;
    uint32_t first_child;
    uint32_t previous;
    uint32_t next; // Or, while vacant, the next vacant one.
    uint8_t kind;
    bool collected;
};

// The JVM reports collected objects with its own locks held, so no JNI or JVMTI under this one.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slot *slots;
static uint32_t capacity;
static uint32_t last_used;
static uint32_t vacant;
static uint32_t collected_count;

static jlong tag_of(uint32_t index)
{
    return (jlong)((uint64_t)slots[index].generation << 32 | index << 1 | 1);
}

static uint32_t index_of(jlong tag)
{
    uint32_t index = (uint32_t)tag >> 1;
    return index && index <= last_used && tag_of(index) == tag ? index : 0;
}

static bool grow(void)
{
    uint32_t larger = capacity ? 2 * capacity : 256;
    struct slot *moved = larger <= MAX_SLOTS ? realloc(slots, larger * sizeof *slots) : NULL;
    if (!moved) {
        static bool warned;
        if (!warned)
            WARN("Some Java statements and connections are not seen, because too many are open");
        warned = true;
        return false;
    }
    slots = moved;
    capacity = larger;
    return true;
}

static uint32_t take(uint32_t parent)
{
    uint32_t index = vacant;
    if (index) {
        vacant = slots[index].next;
    } else if (last_used + 1 < capacity || grow()) {
        index = ++last_used;
        slots[index].generation = 0;
    } else {
        return 0;
    }
    uint32_t next = parent ? slots[parent].first_child : 0;
    slots[index] = (struct slot){slots[index].generation, parent, .next = next};
    if (parent)
        slots[parent].first_child = index;
    if (next)
        slots[next].previous = index;
    return index;
}

// NOLINTNEXTLINE(misc-no-recursion): statements have no children.
static void give_back(uint32_t index)
{
    struct slot *slot = &slots[index];
    while (slot->first_child)
        give_back(slot->first_child);
    if (slot->kind != KIND_NONE)
        bridge->close(index);
    if (slot->previous)
        slots[slot->previous].next = slot->next;
    else if (slot->parent)
        slots[slot->parent].first_child = slot->next;
    if (slot->next)
        slots[slot->next].previous = slot->previous;
    collected_count -= slot->collected;
    *slot = (struct slot){slot->generation + 1, .next = vacant};
    vacant = index;
}

jlong slots_open(jlong tag, struct opening opening)
{
    pthread_mutex_lock(&lock);
    uint32_t index = index_of(tag);
    index = index ? index : take(index_of(opening.parent));
    if (index && opening.kind != KIND_NONE) {
        slots[index].kind = opening.kind;
        bridge->open(index, opening.kind, opening.site, opening.format, opening.label);
    }
    tag = index ? tag_of(index) : 0;
    pthread_mutex_unlock(&lock);
    return tag;
}

enum kind slots_kind(jlong tag)
{
    pthread_mutex_lock(&lock);
    uint32_t index = index_of(tag);
    enum kind kind = index ? slots[index].kind : KIND_NONE;
    pthread_mutex_unlock(&lock);
    return kind;
}

void slots_relabel(jlong tag, const char *label)
{
    pthread_mutex_lock(&lock);
    uint32_t index = index_of(tag);
    if (index)
        bridge->relabel(index, label);
    pthread_mutex_unlock(&lock);
}

void slots_close(jlong tag)
{
    pthread_mutex_lock(&lock);
    uint32_t index = index_of(tag);
    if (index)
        give_back(index);
    pthread_mutex_unlock(&lock);
}

void slots_collected(jlong tag)
{
    static bool warned;
    pthread_mutex_lock(&lock);
    uint32_t index = index_of(tag);
    bool matters = index && (slots[index].kind != KIND_NONE || slots[index].first_child);
    if (matters && collected_count < MAX_COLLECTED) {
        collected_count++;
        slots[index].collected = true;
        bridge->mark_collected(index);
    } else if (index) {
        give_back(index);
        if (matters && !warned)
            WARN("Only " EXPANDED_TEXT_OF(
                MAX_COLLECTED) " of the Java statements and connections "
                               "that were collected while open are counted");
        warned |= matters;
    }
    pthread_mutex_unlock(&lock);
}
