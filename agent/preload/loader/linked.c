#include "preload/loader/linked.h"

#include "preload/base/memory.h"

#include <string.h>

static const struct plan_library *parts;
static const struct plan_helper *helpers;
static const struct plan_range *ranges;
static uint32_t part_count;
static uint32_t helper_count;
static enum linked_counting counting[PLAN_MAX_LIBRARIES];

static void *keep(const void *items, size_t bytes)
{
    void *kept = memory_take_inherited(bytes + 1);
    return kept ? memcpy(kept, items, bytes) : NULL;
}

bool linked_remember(const struct plan *plan)
{
    parts = keep(plan->libraries, plan->library_count * sizeof *parts);
    helpers = keep(plan->helpers, plan->helper_count * sizeof *helpers);
    ranges = keep(plan->ranges, plan->range_count * sizeof *ranges);
    if (!parts || !helpers || !ranges)
        return false;
    part_count = plan->library_count;
    helper_count = plan->helper_count;
    return true;
}

const struct plan_library *linked_find_part(const char *signature)
{
    for (uint32_t i = 0; i < part_count; i++)
        if (strcmp(parts[i].signature, signature) == 0)
            return &parts[i];
    return NULL;
}

void linked_count_allocator(const struct plan_library *part, enum linked_counting how)
{
    if (part && part->is_allocator)
        counting[part - parts] = how;
}

bool linked_part_contains(const struct plan_library *part, uintptr_t address)
{
    const struct plan_range *first = part ? ranges + part->first_range : NULL;
    for (uint32_t count = part ? part->range_count : 0; count;) {
        const struct plan_range *middle = first + count / 2;
        if (address > middle->start && address <= middle->end)
            return true;
        first = address > middle->end ? middle + 1 : first;
        count = address > middle->end ? (count - 1) / 2 : count / 2;
    }
    return false;
}

bool linked_allocator_contains(uintptr_t address, bool patched)
{
    for (uint32_t i = 0; i < part_count; i++)
        if ((patched ? counting[i] == LINKED_PATCHED : counting[i] != LINKED_UNSEEN) &&
            linked_part_contains(&parts[i], address))
            return true;
    return false;
}

void *linked_find_helper(const char *name)
{
    for (uint32_t i = 0; i < helper_count; i++)
        if (strcmp(helpers[i].name, name) == 0)
            return (void *)helpers[i].address;
    return NULL;
}
