#include "runtimes/jvm/library/slots.h"

#include <pthread.h>
#include <stdlib.h>

// Some drivers lose nothing when an open statement is collected, so a program may do that for
// ever. It must not be tenure that runs it out of memory.
#define MAX_COLLECTED 100000
#define TEXT_OF(number) #number
#define EXPANDED_TEXT_OF(number) TEXT_OF(number)

enum { MAX_SLOTS = 1 << 24, OLD_LOOKS = 3 };

// Links are indexes, and zero is none.
struct slot {
    uint32_t generation;
    uint32_t parent;
    uint32_t first_child;
    uint32_t previous;
    uint32_t next;   // Or, while vacant, the next vacant one.
    uint32_t search; // The last that reached it, or that had begun when it was opened.
    pthread_t opener;
    uint64_t bytes;
    uint8_t kind;
    uint8_t flags; // As in its row.
    uint8_t looks; // Calls of slots_count_old_leases that have seen it, up to OLD_LOOKS.
};

// The JVM reports collected objects with its own locks held, so no JNI or JVMTI under this one.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slot *slots;
static uint32_t capacity;
static uint32_t last_used;
static uint32_t vacant;
static uint32_t collected_count;
static uint32_t search;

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
    slots[index] =
        (struct slot){slots[index].generation, parent, .next = next, .opener = pthread_self()};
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
    collected_count -= slot->flags == ROW_COLLECTED;
    *slot = (struct slot){slot->generation + 1, .next = vacant};
    vacant = index;
}

jlong slots_open(jlong tag, struct opening opening)
{
    pthread_mutex_lock(&lock);
    uint32_t index = index_of(tag);
    index = index ? index : take(index_of(opening.parent));
    if (index && opening.kind != KIND_NONE) {
        struct slot *slot = &slots[index];
        slot->kind = opening.kind;
        slot->flags = opening.waiting ? ROW_WAITING : 0;
        slot->bytes = opening.bytes;
        slot->search = search;
        bridge->open(index, opening.kind, opening.site, opening.format, opening.label,
                     opening.bytes, slot->flags);
    }
    tag = index ? tag_of(index) : 0;
    pthread_mutex_unlock(&lock);
    return tag;
}

jlong slots_follow(jobject object, jlong tag, struct opening opening)
{
    jlong new_tag = slots_open(tag, opening);
    if (new_tag != tag && !JVMTI(SetTag, object, new_tag))
        slots_close(new_tag);
    return new_tag;
}

jlong slots_tag_of(jobject object)
{
    jlong tag = 0;
    return object && JVMTI(GetTag, object, &tag) ? tag : 0;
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

static void set_flags(uint32_t index, uint8_t flags)
{
    if (slots[index].flags != flags)
        bridge->set_flags(index, slots[index].flags = flags);
}

static uint32_t index_if_waiting(jlong tag)
{
    uint32_t index = index_of(tag);
    return index && slots[index].flags == ROW_WAITING ? index : 0;
}

void slots_answered(jlong tag)
{
    pthread_mutex_lock(&lock);
    uint32_t index = index_if_waiting(tag);
    if (index)
        set_flags(index, 0);
    pthread_mutex_unlock(&lock);
}

bool slots_is_waiting(jlong tag)
{
    pthread_mutex_lock(&lock);
    uint32_t index = index_if_waiting(tag);
    pthread_mutex_unlock(&lock);
    return index != 0;
}

void slots_note_waiter(jlong tag, uint32_t site, uint32_t thread)
{
    pthread_mutex_lock(&lock);
    uint32_t index = index_if_waiting(tag);
    if (index)
        bridge->note_waiter(index, site, thread);
    pthread_mutex_unlock(&lock);
}

// The newest that this thread opened, if `own`, and that is no lease, if `unnamed`. Or zero.
static uint32_t find_child(jlong tag, bool own, bool unnamed)
{
    enum { MOST_TRIED = 256 };
    uint32_t index = index_of(tag);
    uint32_t child = index ? slots[index].first_child : 0;
    for (int tried = 0; child && tried < MOST_TRIED; tried++, child = slots[child].next)
        if ((!own || pthread_equal(slots[child].opener, pthread_self())) &&
            (!unnamed || slots[child].kind == KIND_NONE))
            return child;
    return 0;
}

jlong slots_unnamed_child(jlong tag)
{
    pthread_mutex_lock(&lock);
    uint32_t child = find_child(tag, true, true);
    tag = child ? tag_of(child) : 0;
    pthread_mutex_unlock(&lock);
    return tag;
}

void slots_close_child(jlong tag)
{
    pthread_mutex_lock(&lock);
    uint32_t child = find_child(tag, true, false) ?: find_child(tag, false, true) ?: find_child(tag, false, false);
    if (child)
        give_back(child);
    pthread_mutex_unlock(&lock);
}

// One with a parent has no object of its own. One that is known to be dropped still ages, so that
// it counts towards the search that finds its siblings.
static bool is_answered_lease(const struct slot *slot)
{
    return slot->kind == KIND_LEASE && !slot->parent &&
           (!slot->flags || slot->flags == ROW_COLLECTED);
}

uint32_t slots_count_old_leases(void)
{
    uint32_t count = 0;
    pthread_mutex_lock(&lock);
    for (uint32_t index = 1; index <= last_used; index++)
        if (is_answered_lease(&slots[index]) && slots[index].looks < OLD_LOOKS)
            count += ++slots[index].looks == OLD_LOOKS;
    pthread_mutex_unlock(&lock);
    return count;
}

// Returns whether there was room to keep it counted.
static bool mark_collected(uint32_t index)
{
    if (slots[index].flags != ROW_COLLECTED && collected_count < MAX_COLLECTED) {
        collected_count++;
        set_flags(index, ROW_COLLECTED);
    }
    return slots[index].flags == ROW_COLLECTED;
}

void slots_begin_search(void)
{
    pthread_mutex_lock(&lock);
    search++;
    pthread_mutex_unlock(&lock);
}

void slots_reached(jlong tag)
{
    pthread_mutex_lock(&lock);
    uint32_t index = index_of(tag);
    if (index)
        slots[index].search = search;
    pthread_mutex_unlock(&lock);
}

uint64_t slots_end_search(void)
{
    uint64_t bytes = 0;
    pthread_mutex_lock(&lock);
    for (uint32_t index = 1; index <= last_used; index++) {
        // A lease gets its tag just after its slot, so a new one may have been missed.
        if (is_answered_lease(&slots[index]) && slots[index].looks > 1 &&
            slots[index].search != search)
            mark_collected(index);
        if (slots[index].kind != KIND_BUFFER)
            continue;
        if (slots[index].search == search)
            set_flags(index, ROW_REACHED);
        else
            give_back(index);
        bytes += slots[index].bytes;
    }
    pthread_mutex_unlock(&lock);
    return bytes;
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
    bool matters = index && (slots[index].kind != KIND_NONE || slots[index].first_child) &&
                   slots[index].kind != KIND_BUFFER && slots[index].kind != KIND_LOADER &&
                   !index_if_waiting(tag);
    if (index && !(matters && mark_collected(index))) {
        give_back(index);
        if (matters && !warned)
            WARN("Only " EXPANDED_TEXT_OF(
                MAX_COLLECTED) " of the Java statements and connections "
                               "that were collected while open are counted");
        warned |= matters;
    }
    pthread_mutex_unlock(&lock);
}
