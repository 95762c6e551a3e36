// Judges one site from its history and cohorts. Pure functions; no SQL.
#pragma once

#include "judge/history.h"
#include "judge/timeline.h"

// In rising order of alarm.
enum verdict { VERDICT_BOUNDED, VERDICT_UNDECIDED, VERDICT_SUSPECT, VERDICT_LEAK, VERDICT_COUNT };

const char *verdict_name(enum verdict verdict);

// The shape that decided a verdict.
enum pattern {
    PATTERN_EMPTY,
    PATTERN_TOO_EARLY,
    PATTERN_STARTUP,
    PATTERN_LEVELLED,
    PATTERN_TURNOVER,
    PATTERN_SLOWING,
    PATTERN_RISING,     // Growing, but not yet for long enough.
    PATTERN_EXHAUSTED,  // It holds much of what the process ran out of.
    PATTERN_LAST_PHASE, // Grew only shortly before a shutdown that freed it.
    PATTERN_PAUSED,     // Grew while the process worked, which was long ago.
    PATTERN_LOAD,       // Holds more because more arrive; each stays no longer than before.
    PATTERN_ACCUMULATING,
    PATTERN_HIDDEN,  // A few stay for good among many that come and go.
    PATTERN_BACKLOG, // Old ones do leave, but more slowly than new ones come.
    PATTERN_REBUILT, // Its members are replaced, and there are more of them each time.
    PATTERN_GROWING_BLOCK,
    PATTERN_UNREACHABLE,
    PATTERN_COUNT
};

const char *pattern_name(enum pattern pattern);

// Judge every stored site that has history, even one that holds nothing now: a backlog that was
// freed at shutdown is still a leak.
struct site_facts {
    enum kind kind;
    const struct history_row *history;
    size_t history_count;
    const struct cohort *cohorts; // Oldest first.
    size_t cohort_count;
    bool estimated;
    int64_t acquired; // As in table `site`. They tell a backlog from rising load.
    int64_t short_lived;
    int64_t lost; // Blocks that the last scan found unreachable; 0 or less if none, or no scan.
};

struct judgement {
    enum verdict verdict;
    enum pattern pattern;
    double confidence;      // From 0 to 1, that this is a leak. For ranking; not a probability.
    double growth_per_hour; // In handles. Both are 0 unless the site is growing.
    double growth_bytes_per_hour;

    // The evidence.
    uint32_t generations; // Birth spans that still have a live member.
    uint32_t from_tick;   // The floor went from `floor_from` to `floor_to` between these ticks.
    uint32_t to_tick;
    int64_t floor_from;
    int64_t floor_to;
    int64_t floor_bytes_from;
    int64_t floor_bytes_to;
    uint32_t rises;       // In how many separate steps.
    int64_t old_released; // Released in old age between those ticks.
    int64_t held;         // What it held when judged: now, or just before a tidy shutdown.
    int64_t held_bytes;
    bool freed_at_exit;
    bool
        may_be_garbage; // Java objects that would be a leak, had the old generation been collected.
    int64_t survivors;  // For PATTERN_HIDDEN: how many born between those ticks are still held.
};

// Returns at once for a site that never changed after start-up.
struct judgement judge_site(const struct timeline *timeline, const struct site_facts *site);

// The evidence as whole sentences, the main one first. Call it only for sites that are shown, and
// free the result with g_strfreev.
char **judgement_explain(const struct judgement *judgement, const struct timeline *timeline,
                         const struct site_facts *site);
