// The signs that one handle can show, and how long each must last.
#pragma once

#include "judge/diagnosis.h"

struct patience {
    double old_s;
    double wait_s; // The shortest wait for a reply that is both measurable and slow.
    // Several handles that are stuck this long are suspect already. It spans two ticks, since a
    // killed process was last seen up to one before its end.
    double stall_s;
    double unread_s;  // From when a reply counts as left unread.
    double dropped_s; // From when a reply or a lease will not be taken up again.
    bool ended;
};

struct patience patience_of(const struct timeline *timeline);
bool condition_shows(enum condition condition, const struct handle_facts *handle,
                     struct patience patience);

// Its idle time or, if no data ever moved, its age.
double handle_quiet_s(const struct handle_facts *handle);
bool handle_hung_up(const struct handle_facts *handle);
bool handle_may_be_goodbye(const struct handle_facts *handle, double bytes);
