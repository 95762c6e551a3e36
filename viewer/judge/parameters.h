// Every number that a verdict depends on. docs/verdicts.md gives the reasoning. Durations are in
// ticks, or in old ages (15 ticks by default); shares are from 0 to 1.
#pragma once

#define PARAMETER(name, value) static const double name = value

// Steady growth.
PARAMETER(LEAST_OLD_AGES, 1.3);  // How long it must last in a young process,
PARAMETER(LEAST_TICKS, 8);       // and whatever the old age.
PARAMETER(PATIENCE, 0.5);        // In an older one: the root of this, its age and the old age.
PARAMETER(LEAST_EPISODES, 4);    // Separate rises; one fewer if they are evenly spaced,
PARAMETER(DOUBTFUL_EPISODES, 6); // and this many if chance has more ways to imitate a leak.
PARAMETER(MANY_EPISODES, 12);    // Enough to trust a change of pace, or a block that also shrinks.
PARAMETER(RATE_EPISODES, 24);    // Enough to take the rate from the later half.
PARAMETER(EPISODE_GAP, 0.1);     // Rises are apart at this share of the longest pause,
PARAMETER(UNBROKEN_GAP, 0.125);  // and all count if no pause is this share of the growth.
PARAMETER(LONGEST_OUTAGE, 0.4);  // Up to this share, they count once for each old age.
PARAMETER(EVEN_SPACING, 0.15);   // The deviation of even pauses, over their mean.
PARAMETER(FALLS_EXCEEDED, 3);    // It is this many times the largest fall.
PARAMETER(WINDOW_STEP, 0.8);     // Each stretch of time tried is this much of the last.
PARAMETER(OPENING, 0.25);        // The share of growth that may still be its start-up.

// Slowing. The centre of growth is 0.5 at a steady rate.
PARAMETER(CENTRE_EASING, 0.45); // The rate falls by a third: slowing, if that is beyond doubt,
PARAMETER(CENTRE_ERRORS, 3);    // which is this many standard errors.
PARAMETER(CENTRE_FADING, 0.33); // It falls to a tenth: slowing in any case.
PARAMETER(TRAILING_PAUSES, 2);  // So many mean pauses after the last rise count as slowing.
PARAMETER(CLIFF, 8);            // A rate that changes this much at once has a new cause,
PARAMETER(CENTRE_RENEWED, 0.4); // unless it goes on falling.
PARAMETER(KEPT_PACE, 0.55);     // So has one that keeps this share of its earlier pace,
PARAMETER(CENTRE_LEVEL, 0.485); // and is now level.
PARAMETER(WORK_PER_HANDLE, 20); // Allocations for each one kept, if work is to explain slowing.

// Plateaus. A pause counts only as far as the process kept working.
PARAMETER(PLATEAU_PAUSES, 1.25);           // A plateau outlasts this many of the longest pause,
PARAMETER(PLATEAU_DEVIATIONS, 3);          // plus this many deviations of the pauses,
PARAMETER(PLATEAU_SHARE, 0.3);             // and this share of the growth.
PARAMETER(PLATEAU_SHARE_IF_FREED, 0.0625); // Less, if a shutdown then freed it: it was a batch.
PARAMETER(WORKING_ALLOCATIONS, 0.3); // The share of its earlier allocations that is full work,
PARAMETER(WORKING_CPU, 0.5);         // and of its earlier CPU time.
PARAMETER(POLLING_CPU, 0.01);        // Less of a core than this may be no work at all.

// Steady growth stands while it keeps this share of its pace. It is sought at these earlier
// moments.
PARAMETER(STANDING_PACE, 0.7);
PARAMETER(LOOKS_BACK, 2);
PARAMETER(LOOK_BACK, 0.1); // Of the process's life.

// Sites that also release.
PARAMETER(FEW_DEPARTURES, 0.2);     // Beside the growth, so few old departures are no eviction.
PARAMETER(SURVIVOR_CENTRE, 0.56);   // Above this, survivors get rarer with age, as in a cache.
PARAMETER(SURVIVOR_SHOWING, 0.6);   // The total must rise by this share of the survivors,
PARAMETER(SURVIVOR_NOISE, 0.2);     // give or take this share of its falls.
PARAMETER(LIFELONG, 0.25);          // Growth that began in this share of a site's life.
PARAMETER(WAIT_STEP, 1.4);          // Each lifetime tried is this many times the last.
PARAMETER(ENLARGEMENT, 3);          // Bytes that outgrow the count this much are growing blocks.
PARAMETER(BLOCK_LATER_SHARE, 0.25); // Of a block's few steps, so much must come in the later half.

// Shutdowns and young processes.
PARAMETER(SHUTDOWN_SHARE, 0.125);  // A shutdown takes at most this share of a life, or an old age,
PARAMETER(SHUTDOWN_LAG_TICKS, 4);  // and its last release is this close to the end.
PARAMETER(SHUTDOWN_FREES, 0.5);    // It frees this share of a site,
PARAMETER(SHUTDOWN_FALLS, 2);      // or this many times its largest fall.
PARAMETER(START_UP_SHARE, 0.0625); // Of a life, if that is more than an old age.
PARAMETER(PHASE_SHARE, 1 / 3.0);   // A first or last phase is at most this share of a life,
PARAMETER(PHASE_OLD_AGES, 3.8);    // and a last one this long.
PARAMETER(RECENT_SHARE, 0.25);     // What rose in this last share of a life has not settled,
PARAMETER(SETTLING_SHARE, 0.125);  // unless it is slowing, and rose by less than this share.
PARAMETER(UNBROKEN_TICKS, 4);      // A pause that breaks a brief life's growth.
PARAMETER(RISING_TICKS, 3); // What rose in this many ticks of its later half is still rising.

// Weight.
PARAMETER(WEIGHTY_SHARE, 1 / 6.0);       // Of what the process holds, or of the room that it had.
PARAMETER(DOMINANT_SHARE, 0.5);          // Of what it holds besides its other leaks.
PARAMETER(SEASONED_OLD_AGES, 80);        // Growth that outlasts this weighs more in proportion,
PARAMETER(SEASONED_WEIGHT, 3);           // up to this many times.
PARAMETER(WEIGHTY_OLD_AGES, 1.9);        // How long growth must last to be a leak by weight alone.
PARAMETER(LEAST_HOLDINGS, 96 << 10);     // A process is taken to hold at least this many bytes.
PARAMETER(RUNTIME_ALLOWANCE, 256 << 20); // Beyond this, even a runtime's own heap has weight.
PARAMETER(UNEXPLAINED_BYTES, 16 << 20);  // Less growth that no site explains gets no forecast.
PARAMETER(HANDFUL, 12);                  // An estimate that rose fewer times rests on few samples,
PARAMETER(WELL_SAMPLED_BYTES, 16 << 20); // unless it rose by this much.
PARAMETER(EXHAUSTING_SHARE, 0.25);       // Of a resource that ran out.
PARAMETER(LEAST_ROOM, 1 << 20);          // With less room under a limit, malloc fails.
PARAMETER(ROOM_SHARE, 0.05);       // With more of the limit left than this, it has not run out.
PARAMETER(UNCOLLECTED_SHARE, 0.5); // The weight that makes a suspect of what may be garbage.
PARAMETER(UNLOADED_SHARE, 0.4);    // Metaspace may grow by two thirds between its collections.
PARAMETER(COLLECTED_SHARE, 0.67);  // Of objects that must have outlived a collection.

// Forecasts. Half the life is long enough to be sure and recent enough to be current. A longer
// window suits rare bursts, and the brief ones a late onset.
#define LONGEST_WINDOW 0.9
static const double FORECAST_WINDOWS[] = {0.5, LONGEST_WINDOW, 0.3, 0.18, 0.1, 0.05, 0.02, 0.01};
PARAMETER(BRIEF_POINTS, 24);  // A brief window needs this many observations,
PARAMETER(BRIEF_FALLS, 2);    // and growth of this many times the largest fall.
PARAMETER(FAIR_STEP, 0.25);   // Each quarter must add this share of the mean step.
PARAMETER(SMOOTH_FALLS, 8);   // Beyond this many times any fall, means give the rate.
PARAMETER(STOPPED_PAUSES, 3); // Use has stopped rising after this many of its longest pause,
PARAMETER(LEAST_PAUSE_SHARE, 1 / 24.0); // which is at least this share of the window.

// Proof.
PARAMETER(SEVERAL, 3);          // One or two may be an oddity; this many are a habit.
PARAMETER(LEFT_AT_EXIT, 10);    // Programs leave a few handles for the exit to close.
PARAMETER(PILE_OF_COPIES, 8);   // A pile is this many idle sockets, or handles with one label,
PARAMETER(PILE_OF_ANY, 20);     // or this many with any labels,
PARAMETER(PILE_OF_THREADS, 48); // or this many threads that still run.
PARAMETER(HOARD, 300);          // More than one connection's cache of statements holds.
PARAMETER(REFUTED_SHARE, 0.25); // If so many lost blocks turn up again, pointers are hidden.
PARAMETER(MANY_LOST, 100);      // More than a few blocks.
PARAMETER(WHOLESALE_SITES, 20); // An exit that loses blocks at so many sites just dropped its heap.

// The states of handles, in seconds.
PARAMETER(NOTICEABLE_WAIT_S, 0.2);   // The shortest wait for a reply that is slow.
PARAMETER(STALL_S, 2);               // Several sockets that are stuck this long are suspect.
PARAMETER(PAST_STALL_S, 5);          // One that is over is still reported if it lasted this long.
PARAMETER(STALL_AFTERMATH_S, 150);   // Pools take this long to shrink again.
PARAMETER(STALL_SHARE, 0.5);         // What gained this share during a stall piled up behind it,
PARAMETER(STALL_PACE, 3);            // if it grew this many times as fast as before.
PARAMETER(DROPPED_BEFORE_EXIT_S, 1); // What was untouched this long before an exit was dropped.
PARAMETER(WAITING_SHARE, 0.75);      // Of a pool, if its peer is slow.
// A server that drops an idle connection may say goodbye first: with a TLS alert, or at more
// length, as PostgreSQL and MySQL do.
PARAMETER(ALERT_BYTES, 40);
PARAMETER(GOODBYE_BYTES, 160);
