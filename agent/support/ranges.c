#include "support/ranges.h"

GArray *ranges_new(void)
{
    return g_array_new(false, false, sizeof(struct range));
}

void ranges_add(GArray *ranges, uint64_t start, uint64_t end, const void *value)
{
    // The linker leaves what it discarded at address 0 or 1.
    if (start > 1 && end > start)
        g_array_append_vals(ranges, &(struct range){start, end, 0, (void *)value}, 1);
}

static int compare_starts(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void ranges_sort(GArray *ranges)
{
    g_array_sort(ranges, compare_starts);
    uint64_t reach = 0;
    for (guint i = 0; i < ranges->len; i++) {
        struct range *range = &g_array_index(ranges, struct range, i);
        range->reach = reach = MAX(reach, range->end);
    }
}

const struct range *ranges_find(const GArray *ranges, uint64_t address)
{
    const struct range *all = (const struct range *)ranges->data;
    size_t low = 0;
    for (size_t high = ranges->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low > 0 && all[low - 1].reach > address; low--)
        if (all[low - 1].end > address)
            return &all[low - 1];
    return NULL;
}
