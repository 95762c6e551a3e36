// Matches the sites of two models, even across a rebuild, and says how each changed.
#pragma once

#include "model/model.h"

enum side_name { BEFORE, AFTER, SIDE_COUNT };

// One side's processes in sum.
struct side {
    struct model *model;
    int64_t processes;
    double running_s; // The longest.
    int64_t leaks;    // Findings, as a report counts them.
    int64_t suspects;
    bool heap_unseen;
};

struct holding {
    int64_t live;
    int64_t live_bytes;
    int64_t owned_bytes;
    enum verdict verdict; // The gravest of its sites.
    bool estimated;
    // Of the gravest and largest of its sites. NULL if this side has none.
    const struct process *process;
    const struct finding *finding; // Or NULL.
    double first_held_s;
};

enum change_type {
    CHANGE_NEW,
    CHANGE_GROWN,
    CHANGE_SHRUNK,
    CHANGE_FIXED,
    CHANGE_UNSEEN, // It would be fixed, if the later side had seen enough.
    CHANGE_NONE,
    CHANGE_TYPE_COUNT
};

extern const char *const change_names[CHANGE_TYPE_COUNT];

struct change {
    enum change_type type;
    enum kind kind;
    uint64_t id;
    char *location; // These two are from the later side if it has the site.
    struct stack *stack;
    bool owned; // Heap that belongs to a statement or a connection.
    struct holding held[SIDE_COUNT];
    const char *doubt; // Why it is unseen.
};

// By its holdings alone, so never unseen.
enum change_type change_classify(const struct change *change);

// Of two struct change: by type, then leaks and large changes first.
int change_compare(const void *left, const void *right);

struct comparison {
    struct side sides[SIDE_COUNT];
    GPtrArray *changes;  // Of struct change, one for each site, in order.
    GPtrArray *warnings; // Sentences.
    int64_t suppressed_sites;
};

// Each side's model must be set. Stacks last as long as the models, which the comparison owns.
bool comparison_make(struct comparison *comparison, GError **error);

void comparison_clear(struct comparison *comparison);
typedef struct comparison Comparison; // For g_auto.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)
