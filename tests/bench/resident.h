#pragma once

#include "host.h"

static inline long resident_bytes(void)
{
    long pages;
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm != NULL && fscanf(statm, "%*d %ld", &pages) == 1 && fclose(statm) == 0);
    return pages * sysconf(_SC_PAGESIZE);
}
