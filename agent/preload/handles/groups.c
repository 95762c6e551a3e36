// The members form a ring with a head, which stands in the table for as long as there are any.
#include "preload/handles/groups.h"

#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/handles/table.h"

enum { LOCK_BITS = 6 };

// Taken before any lock of the table.
static PER_PROCESS struct {
    _Alignas(64) lock_word word;
} locks[1 << LOCK_BITS];

static lock_word *lock_of(uint64_t group)
{
    return &locks[hash_word(group) >> (64 - LOCK_BITS)].word;
}

static struct handle_name head_name(enum family family, uint64_t group)
{
    return (struct handle_name){FAMILY_GROUP, family, group};
}

static struct handle *find_head(struct handle_name name)
{
    struct handle *head = table_lock(name);
    if (head)
        table_unlock(head);
    return head;
}

void groups_join(struct handle *member, uint64_t group)
{
    if (!lock_take(lock_of(group)))
        return;
    struct handle_name name = head_name(member->name.family, group);
    struct handle *head = find_head(name);
    if (!head && (head = memory_take(sizeof *head))) {
        *head = (struct handle){.name = name, .left = head, .right = head};
        table_insert(head);
    }
    if (head) {
        lock_begin_fragile();
        member->group = group;
        member->left = head;
        member->right = head->right;
        head->right = head->right->left = member;
        lock_end_fragile();
    }
    lock_drop(lock_of(group));
}

static void unlink_member(struct handle *member)
{
    struct handle *left = member->left;
    lock_begin_fragile();
    left->right = member->right;
    member->right->left = left;
    member->left = NULL;
    if (left->right == left)
        memory_give_back(table_detach(left->name), sizeof *left);
    lock_end_fragile();
}

void groups_leave(struct handle *member)
{
    if (!lock_take(lock_of(member->group)))
        return;
    if (member->left)
        unlink_member(member);
    lock_drop(lock_of(member->group));
}

void groups_release(enum family family, uint64_t group)
{
    while (lock_take(lock_of(group))) {
        struct handle *head = find_head(head_name(family, group));
        if (!head) {
            lock_drop(lock_of(group));
            return;
        }
        struct handle_identity member = rows_identify(head->right);
        unlink_member(head->right);
        lock_drop(lock_of(group));
        table_remove_same(member);
    }
}
