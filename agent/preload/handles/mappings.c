// A treap ordered by address. Any call may cut any mapping, so the tree has one lock, which only
// mapping calls take and never across their system call. The kernel serialises those anyway.
#include "preload/handles/mappings.h"

#include "preload/base/lock.h"
#include "preload/stack/capture.h"

static PER_PROCESS lock_word lock;
static PER_PROCESS struct handle *root;
// Counts the mappings added. Each keeps its own number in `state`.
static PER_PROCESS _Atomic uint64_t additions;

static uintptr_t start_of(const struct handle *mapping)
{
    return ~mapping->name.key;
}

static uintptr_t end_of(const struct handle *mapping)
{
    return start_of(mapping) + mapping->row->bytes;
}

static uint64_t priority(const struct handle *mapping)
{
    uint64_t mixed = hash_word(mapping->name.key);
    return hash_word(mixed ^ mixed >> 32);
}

static struct handle **link_towards(struct handle *node, const struct handle *mapping)
{
    return start_of(mapping) < start_of(node) ? &node->left : &node->right;
}

static void insert(struct handle *mapping)
{
    lock_begin_fragile();
    struct handle **link = &root;
    while (*link && priority(*link) > priority(mapping))
        link = link_towards(*link, mapping);
    struct handle **lower = &mapping->left;
    struct handle **higher = &mapping->right;
    for (struct handle *node = *link; node;) {
        struct handle ***side = start_of(node) < start_of(mapping) ? &lower : &higher;
        **side = node;
        *side = link_towards(node, mapping);
        node = **side;
    }
    *lower = *higher = NULL;
    *link = mapping;
    lock_end_fragile();
}

static void erase(struct handle *mapping)
{
    struct handle **link = &root;
    while (*link != mapping)
        link = link_towards(*link, mapping);
    struct handle *lower = mapping->left;
    struct handle *higher = mapping->right;
    lock_begin_fragile();
    while (lower && higher) {
        struct handle **side = priority(lower) > priority(higher) ? &lower : &higher;
        *link = *side;
        link = link_towards(*side, mapping);
        *side = *link;
    }
    *link = lower ? lower : higher;
    lock_end_fragile();
    rows_give_back(mapping);
}

static struct handle *first_ending_after(uintptr_t address)
{
    struct handle *found = NULL;
    for (struct handle *node = root; node; node = end_of(node) > address ? node->left : node->right)
        if (end_of(node) > address)
            found = node;
    return found;
}

static struct handle *make(struct thread *thread, uint32_t site, uintptr_t start, size_t bytes,
                           struct label label)
{
    return track_make(thread, (struct handle_name){FAMILY_MAPPING, 0, ~start},
                      &(struct ledger_row){.kind = KIND_MMAP, .site = site, .bytes = bytes}, label);
}

// A piece keeps the site and the age of the whole.
static struct handle *make_tail(struct thread *thread, const struct handle *whole, uintptr_t start)
{
    const struct ledger_row *row = whole->row;
    struct handle *tail = make(thread, row->site, start, end_of(whole) - start,
                               (struct label){row->label_format, row->label, row->label_bytes});
    if (tail) {
        tail->state = whole->state;
        rows_begin_change(tail)->birth = row->birth;
        tail->row->born_ns = row->born_ns;
        rows_end_change(tail);
    }
    return tail;
}

static void cut(struct thread *thread, uintptr_t start, size_t bytes, uint64_t clock)
{
    uintptr_t end = start + align_up(bytes, arch_page_bytes());
    struct handle *mapping = NULL;
    for (uintptr_t at = start;
         at < end && (mapping = first_ending_after(at)) && start_of(mapping) < end;) {
        at = end_of(mapping);
        if (mapping->state > clock)
            continue;
        struct handle *tail = at > end ? make_tail(thread, mapping, end) : NULL;
        if (start_of(mapping) < start) {
            rows_begin_change(mapping)->bytes = start - start_of(mapping);
            rows_end_change(mapping);
        } else {
            erase(mapping);
        }
        if (tail)
            insert(tail);
    }
}

uint64_t mappings_clock(void)
{
    return additions;
}

void mappings_add(struct call call, uintptr_t start, size_t bytes, struct label label)
{
    struct thread *thread = thread_enter();
    if (!thread) {
        thread_note_refusal();
        return;
    }
    uint32_t site = capture_site(thread, call.frame, KIND_MMAP, call.function);
    struct handle *mapping = make(thread, site, start, bytes, label);
    if (lock_take(&lock)) {
        cut(thread, start, bytes, UINT64_MAX);
        if (mapping) {
            mapping->state = ++additions;
            insert(mapping);
        }
        lock_drop(&lock);
    }
    thread_leave(thread);
}

void mappings_remove(uintptr_t start, size_t bytes, uint64_t clock)
{
    struct thread *thread = thread_enter();
    if (!thread) {
        thread_note_refusal();
        return;
    }
    if (lock_take(&lock)) {
        cut(thread, start, bytes, clock);
        lock_drop(&lock);
    }
    thread_leave(thread);
}

size_t mappings_describe(uintptr_t address, struct label_text *label)
{
    size_t bytes = label->bytes = 0;
    struct thread *thread = thread_enter();
    if (!thread)
        return 0;
    if (lock_take(&lock)) {
        const struct handle *mapping = first_ending_after(address);
        if (mapping && start_of(mapping) <= address) {
            bytes = end_of(mapping) - address;
            labels_append(label, (const char *)mapping->row->label, mapping->row->label_bytes);
        }
        lock_drop(&lock);
    }
    thread_leave(thread);
    return bytes;
}
