// Measures all that bears on a verdict, for one site or for all the sites of one cause.
#pragma once

#include "judge/diagnosis.h"

enum provenance {
    CODE_OWN, // Some frame is not the distribution's.
    CODE_DISTRIBUTION,
    CODE_COLLECTOR, // A runtime's pages, which it frees only when it collects.
    CODE_RUNTIME,   // A runtime's own tables, which grow as it loads and compiles code.
};

// What the last scan found unreachable.
struct loss_facts {
    struct amount lost;
    int64_t lost_before; // At the scan before it.
    int64_t confirmed;   // By both scans, or by one that stopped the process.
    int64_t refuted;     // Once called lost, and then freed or found reachable.
    uint32_t births;     // In how many ticks they were born; zero if unknown.
    bool rose;           // Some scan found more than the one before it.
    bool older_than_scan_before;
    bool automatic; // Nobody has asked for a scan, and the process has not exited.
    bool at_exit;
};

// What the labels and states of handles show.
struct pile_facts {
    bool reached;        // A search has shown that the oldest are no garbage.
    int64_t copies;      // Of the commonest label.
    int64_t connections; // The process's: each may rightly hold a copy of a statement.
    bool in_use;         // Most of its older sockets are.
    bool finished;       // Most of its older threads have.
};

struct site_facts {
    struct site_past past;
    struct loss_facts loss;
    struct pile_facts pile;
    const struct diagnosis *diagnosis; // Or NULL.
    enum provenance provenance;
    double bytes_gained_beside;  // By the other sites of the same cause.
    double untouched_bytes;      // Mapped, but not resident.
    double reached_bytes;        // Objects that a walk of the heap showed to be no garbage.
    double bytes_of_other_leaks; // A large leak must not make another look small.
    bool in_every_worker;        // Several workers each had it grow until they were replaced.
};

struct evidence {
    enum kind kind;
    enum resource resource; // Of those that it uses up, the one that is nearest its limit.
    struct growth growth;
    struct loss_facts loss;
    struct pile_facts pile;
    enum verdict diagnosed;
    enum provenance provenance;
    int64_t acquired;
    bool estimated;
    bool in_every_worker;

    double gained_bytes; // With the other sites of its cause.
    double holdings;     // The most that the process has held meanwhile, in bytes.
    double share;        // The growth beside that or, if more, beside the room that was left.
    double weight;       // That share, and more if the growth has lasted long.
    bool near_limit;
    bool beside_other_leaks; // They are left out of `holdings`.
    double pile_size;        // How many of its handles would make a pile.
    bool piled;
    bool long_lasting;
    bool dropped_at_exit;  // Its lost blocks were reachable until the shutdown.
    bool exhausting;       // It holds much of what the process ran out of.
    bool stopped_at_limit; // It grew until the moment when the process reached a limit on memory.
    bool crowding;         // It holds much of a limit on their number.
    bool uncollected;      // Objects that no collection of the old generation has tested yet.
};

// The weight of growth that is this share of a process, and has lasted this long.
double evidence_weigh(double share, double old_ages);

struct evidence evidence_measure(const struct timeline *timeline, const struct site_facts *site);
