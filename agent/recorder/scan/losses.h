// What is known of the blocks that marking did not reach: how many each site has, when they were
// born, and whether an earlier scan agrees.
#pragma once

#include "recorder/scan/graph.h"

struct loss {
    int64_t blocks;
    int64_t bytes;
    int64_t indirect;
    int64_t indirect_bytes;

    // See scan_site in schema.sql.
    int64_t births;
    uint32_t first_birth;
    uint32_t last_birth;
    int64_t confirmed;
    int64_t refuted;
    uint32_t head;
    GArray *cycle; // Of sites, or NULL.
};

// A block that may be lost. Where a site has very many, one stands for several in the next scan.
struct lost_block {
    uint64_t start;
    uint32_t site;
    uint32_t stands_for;
};

// Site to struct loss.
GHashTable *losses_new(void);

// Sets the first four figures.
GHashTable *losses_count(const struct blocks *blocks);

struct loss *losses_of(GHashTable *losses, uint32_t site);

// Sets the births, `confirmed` and `refuted`. Returns the struct lost_block that the next scan
// needs for the same, in order of address.
GArray *losses_weigh(GHashTable *losses, const struct graph *graph, bool is_exact);
