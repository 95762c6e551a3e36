// What is worth a person's attention: one leak or one stuck pool, however many stacks reach it and
// however many processes have it.
#pragma once

#include "model/site.h"

struct finding_figures {
    int64_t live; // If all was freed at exit, what it held just before.
    int64_t live_bytes;
    int64_t owned_bytes;     // The memory that goes with its handles.
    int64_t untouched_bytes; // Of `live_bytes`: mapped, but not resident.
    int64_t lost;            // UNKNOWN without a scan.
    int64_t lost_bytes;
    double growth_per_hour;
    double growth_bytes_per_hour;
};

// What one line contributes to a finding.
struct piece {
    enum kind kind;
    char *location;
    const char *type; // Of sampled objects; otherwise NULL.
    struct amount held;
    bool estimated;
};

// A finding in one process.
struct finding_part {
    struct process *process;
    GPtrArray *sites; // Of struct site, all of the finding's kind. The first names it. Never empty.
    GArray *pieces;   // Of struct piece, the largest first. Empty if there is just one.
    enum verdict verdict;
    enum reason reason;
    const char *pattern;
    enum condition condition;
    double wait_s; // For what is growing: when to look again. Negative if time will not settle it.
    struct finding_figures figures;
    bool estimated;
    bool freed_at_exit;
    char *peer;          // For sockets that are grouped by peer.
    struct stack *stack; // The largest site's; or if `last_use`, the stack that last used a handle.
    bool last_use;
    const char *holder; // The path from a root to what holds its objects, or NULL.
    bool blames_keeper; // The stack is that of the line that adds to the holder.
    char *summary;      // Of a peer's stall, which stands for its amount and place. Otherwise NULL.
    bool is_over;       // That stall has ended.
    char **evidence;    // Sentences.
    uint64_t line_free_id; // What it has in common with the same finding in another build.
    GArray *labels;        // Of struct label_count, commonest first.
};

struct finding {
    uint64_t id; // Stable like a site's, and unique in its conclusion. Print as SITE_ID_FORMAT.
    enum kind kind;
    enum verdict verdict; // Leak, suspect or growing.
    char *location;       // "pool_connect (pool.c:88)".
    const char *releaser; // NULL if none applies, or if there is a `maker`.
    char *maker;  // The library call that allocated this heap, and has its own way to release it.
    char *caller; // For a lease or a last use, which are often in a shared helper: the next frame.
    char *helper; // Or, if the blame has passed over such a helper, the frame inside it.
    struct finding_figures figures;  // Summed over the parts.
    GPtrArray *parts;                // Of struct finding_part, the gravest first.
    const struct finding_part *lead; // The first of them, whose stack and evidence to show.
    char *departure; // A sentence, if some replicas have it and their siblings do not.
};

// For g_free: "12,000 statements holding 48 MB", "about 3.1 MB in 40,000 objects".
char *finding_amount(const struct finding *finding);
char *part_amount(const struct finding_part *part, const struct finding_figures *figures);
char *piece_amount(const struct piece *piece);
