// Address ranges, sorted once and then searched. libdw's own lookups scan linearly.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end;
    uint64_t reach; // The highest end among this range and those before it.
    void *value;
};

GArray *ranges_new(void);
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, const void *value);
void ranges_sort(GArray *ranges);

// Of the ranges that hold `address`, the last in order; NULL if there is none.
const struct range *ranges_find(const GArray *ranges, uint64_t address);
