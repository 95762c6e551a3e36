// One scan, from reading the process to knowing what is lost. It may run in any thread.
#pragma once

#include "recorder/scan/graph.h"
#include "support/error.h"

struct loss {
    int64_t blocks;
    int64_t bytes;
    int64_t indirect;
    int64_t indirect_bytes;
};

struct search_result {
    GArray *roots;      // See graph.h.
    GArray *groups;     // The same.
    GHashTable *losses; // Site to struct loss.
    bool kernel_unread; // Something is lost, and the epoll sets could not be read.
    bool in_doubt;      // Some block is kept only by what unread registers might hold.
};

struct search_result *search_run(const struct subject *subject, GError **error);
void search_result_free(struct search_result *result);
