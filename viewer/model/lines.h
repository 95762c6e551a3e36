// The sites at fault in one process, gathered by the line that is to blame for them. Lines that
// share a cause are then joined.
#pragma once

#include "model/site.h"

struct line {
    GPtrArray *sites;    // Of struct site, of one kind, the gravest first. Never empty.
    struct stack *stack; // The first one's.
    struct line *joined; // Another line of its cause, or NULL for the one that stands for it.
    bool is_held;        // By another line's blocks.
    const char *held_by; // What holds its objects, or those of any line that it stands for.

    // Of the sum of its sites.
    enum growth_shape shape;
    struct amount held;
    double bytes_per_hour;
    uint32_t steps;
    uint8_t outline[SITE_TREND_POINTS];
};

// Of struct line, the largest first. Sites that already have a part are left out.
GPtrArray *lines_find(struct process *process);

// Whether it is the heap inside handles that are at fault, and so has no line of its own.
bool site_goes_with_owner(const struct site *site);

// For each cause, an array of its lines, of which the first names it.
GPtrArray *lines_join(const GPtrArray *lines);

static inline struct site *line_site(const struct line *line)
{
    return line->sites->pdata[0];
}
