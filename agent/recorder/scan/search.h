// One scan, from reading the process to knowing what is lost. It may run in any thread.
#pragma once

#include "recorder/scan/losses.h"
#include "support/error.h"

// It never changes, and is reference counted, since the next scan's thread reads it too.
struct search_result {
    GArray *roots;       // See graph.h.
    GArray *groups;      // The same.
    GHashTable *losses;  // Site to struct loss.
    GArray *remembered;  // From losses_weigh.
    GHashTable *doubted; // From doubts_excuse.
    int64_t thread_count;
    uint32_t tick; // The target's.
    int64_t pass_cost_ns;
    bool kernel_unread; // Something is lost, and the epoll sets could not be read.
};

struct search_result *search_run(const struct scan_target *target, GError **error);
struct search_result *search_result_ref(struct search_result *result);
void search_result_unref(struct search_result *result);
