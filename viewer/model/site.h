// A kind plus the call stack that acquired it, in one process.
#pragma once

#include "judge/decide.h"
#include "model/process.h"
#include "model/stack.h"

// A row of table `handle`, which describes the fields.
struct handle {
    struct site *site;
    char *label;
    double age_s;
    double idle_s;
    int descriptor;
    int64_t bytes;
    bool inherited;
    bool tcp;
    const char *state;
    const char *role;
    int64_t unread_bytes;
    int awaiting_reply;
    int64_t use_stack; // For process_stack.
    int64_t use_thread;
    const struct diagnosis *diagnosis; // The one that affects it, or NULL.
    bool caller_blocked;               // As in struct handle_facts.
    bool culprit;                      // Its last use stands for that of all that are affected.
};

struct label_count {
    char *label;
    int64_t live;
};

// One step of the path from a root to what a site retains.
struct path_step {
    int64_t stack; // For process_stack.
    int64_t blocks;
    int64_t bytes;
    uint32_t site;
};

// What the last scan found.
struct reachability {
    int64_t lost;
    int64_t lost_bytes;
    int64_t indirect; // Of the lost, those that other lost blocks point to.
    int64_t indirect_bytes;
    struct site *head; // The site that heads most of its lost blocks, perhaps itself; or NULL.
    int64_t retained;
    int64_t retained_bytes;
    const char *root;
    bool root_is_variable;
    uint32_t steps;
    struct path_step *path; // It ends at this site.
    GArray *cycle; // If it heads cycles, the numbers of the sites round one; otherwise NULL.

    // As in struct loss_facts.
    int64_t lost_before;
    int64_t most_lost; // At any scan.
    int64_t confirmed;
    int64_t refuted;
    uint32_t births;
    bool rose;
    bool older_than_scan_before;
};

enum site_origin { ORIGIN_SEEN, ORIGIN_OVERFLOW, ORIGIN_UNSEEN };
enum { SITE_TREND_POINTS = 16 };

struct site {
    struct process *process;
    uint32_t number;
    enum kind kind;
    enum site_origin origin;
    bool estimated;
    bool hidden;    // By a filter or a suppression, and so not among its process's sites.
    bool cut_short; // It grew until its worker was replaced.
    bool in_use;    // These three are as in struct pile_facts.
    bool finished;
    bool reached;
    bool trickle; // Too slow to judge, but it could be a thread of a wider leak.
    int64_t stack;
    const char *acquirer;     // Or a Java object's class. NULL for malloc.
    struct site *owner;       // The statement or connection that this heap belongs to.
    int64_t owned_lost_bytes; // Of the next, what the last scan found unreachable.
    double untouched_share;   // Of its mappings' bytes, what is not resident.
    int64_t owned_bytes;      // The heap of the sites that this one owns.

    int64_t live;
    int64_t live_bytes;
    int64_t eden; // UNKNOWN at an earlier moment.
    int64_t eden_bytes;
    int64_t old;
    int64_t old_bytes;
    int64_t inherited;
    int64_t peak;
    int64_t peak_bytes;
    int64_t acquired; // These three are UNKNOWN at an earlier moment.
    int64_t acquired_bytes;
    int64_t short_lived;
    const uint8_t *packed_cohorts; // For site_cohorts.
    size_t packed_cohorts_bytes;
    uint32_t first_kept_row; // Where a short history lies, unpacked, in its process.
    uint32_t kept_rows;

    const char *commonest_label;
    double share_alike; // How many of its handles have that label, from 0 to 1.

    // The judge's, for its whole cause if it has a part.
    enum verdict verdict;
    enum reason reason;
    const char *pattern;        // Of the site alone, like the figures below.
    enum provenance provenance; // Only looked into where it could matter.
    uint32_t generations;       // Birth spans that still have a live member.
    int64_t held;               // `live` or, after a tidy shutdown, what that was before.
    int64_t gained_bytes;
    double doubt; // See judgement_doubt.
    double growth_per_hour;
    double growth_bytes_per_hour;
    uint8_t trend[SITE_TREND_POINTS]; // What it held over the process's life; 255 is its most.
    struct finding_part *part;        // NULL unless it is growing or worse.

    // For objects that a walk reached, a row of table `walk_site`. Equal holders are equal
    // pointers.
    const char *held_by;
    int64_t keeper;
    int64_t reached_bytes;

    const struct diagnosis *diagnosis; // The gravest that affects its handles, or NULL.
    struct reachability *scan;         // NULL unless a scan saw it.
    uint64_t holder;     // What kept it alive at the last scan, even if that came later. Or zero.
    GPtrArray *handles;  // Of struct handle, oldest first. NULL if it lists none.
    GArray *labels;      // Of struct label_count, commonest first. NULL likewise.
    GArray *peak_labels; // The same when it held the most, if it now holds less.
};

// Each returns a block for g_free, and never NULL.
struct stack *site_stack(const struct site *site);
struct stack *process_stack(const struct process *process, int64_t stack);

// Visits sites of one process with their stacks, far quicker than by site_stack. No transaction is
// open during a visit, so it may block.
typedef void (*site_visitor)(const struct site *site, const struct stack *stack, void *context);
void sites_visit(const GPtrArray *sites, site_visitor visit, void *context);

// For g_free: "pool_connect (pool.c:88)", or what stands for a site that has no stack.
char *site_location(const struct site *site);
char *stack_site_location(const struct site *site, const struct stack *stack);
char *stack_site_location_within(const struct site *site, const struct stack *stack, int columns);

// The same for a site of the same kind and call path in any process, machine or rebuild. Line
// numbers do not count, so two sites can share an id: add them up. Print it as SITE_ID_FORMAT.
uint64_t stack_site_id(const struct site *site, const struct stack *stack);
uint64_t id_mix_text(uint64_t id, const char *text);
uint64_t id_mix(uint64_t id, uint64_t number);
#define SITE_ID_FORMAT "%016" G_GINT64_MODIFIER "x"

// The call that releases its handles, such as "sqlite3_finalize"; NULL if there is none.
const char *site_releaser(const struct site *site);

// Whether its handles are meant to be kept and used again, as libcurl's are.
bool site_is_reused(const struct site *site);

// Advice for the programmer of the blamed frame. A call that `stack_maker` gives has its own way to
// release what it made. If that is NULL, `stack_releaser` fits "release with ...", or is NULL.
const struct frame *stack_maker(const struct site *site, const struct stack *stack);
const char *stack_releaser(const struct site *site, const struct stack *stack);

// The caller frees each. They need the process's sites to be loaded.
GArray *site_cohorts(const struct site *site); // Of struct cohort, oldest first.
char **site_evidence(const struct site *site); // Sentences, for g_strfreev.

// For g_free: "global rows -> 1 block from queue_new -> 310 MB in 41,000 blocks from read_row".
// NULL if no scan found a path.
char *site_path_from_root(const struct site *site);

// How many of its blocks the last scan found lost.
int64_t site_lost(const struct site *site);

// Whether it is sizeable and rising, but not yet for long enough to be called a leak.
bool site_worth_watching(const struct site *site);

// Whether a listed site of another kind already accounts for it, as a statement does for its heap.
bool site_is_inside_owner(const struct site *site);
enum kind site_owners_kind(const struct site *site); // That kind, or else its own.

enum ranking { RANK_LEAK, RANK_LIVE, RANK_PEAK, RANK_ALLOCATIONS, RANK_CHURN, RANK_COUNT };

const char *ranking_name(enum ranking ranking);

// What a ranking weighs a site by: bytes for a kind that has them, otherwise a count.
int64_t site_weight(const struct site *site, enum ranking ranking);

// Puts handles of all kinds on one scale, for ranking.
double kind_gravity(enum kind kind, double live, double bytes);

// Sorts an array of struct site, the first in rank first.
void sites_sort(GPtrArray *sites, enum ranking ranking);
