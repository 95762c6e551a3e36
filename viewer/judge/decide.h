// Turns evidence into a verdict, by one table of rules. Nothing else gives verdicts.
#pragma once

#include "judge/evidence.h"

struct judgement {
    enum verdict verdict;
    enum reason reason;
    const char *pattern; // A name for what was seen, such as "backlog".
    struct evidence evidence;
};

struct judgement judge_site(const struct timeline *timeline, const struct site_facts *site);

// Whether the first would come before the second in a report.
bool judgement_is_graver(const struct judgement *first, const struct judgement *second);

// Whether it grew from the start of a brief life to its end, and would be a leak had it gone on.
bool judgement_was_cut_short(const struct judgement *judgement);

// What a site that is no finding adds to the doubt of its process, while it is still rising. At a
// sum of 1, "no leaks" cannot be claimed.
double judgement_doubt(const struct judgement *judgement);
