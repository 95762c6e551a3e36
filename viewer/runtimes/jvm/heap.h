// What a JVM's samples say of its heap. The process's samples must be loaded.
#pragma once

#include "model/model.h"

// HotSpot's counter for one of `jstat -gc`'s columns, in bytes or seconds. NAN if it has none.
double java_counter(const struct sample *sample, const char *column);

// Garbage included. NAN if it has no counters.
double java_heap_used(const struct sample *sample);

// jstat's GCT. NAN if it has no counters.
double java_collecting_s(const struct sample *sample);

// Whether FGC and FGCT take in all phases of every cycle, as Shenandoah's do.
bool java_counts_phases(const struct sample *sample);

// Whether the last collection was by System.gc() or jcmd.
bool java_was_asked_to_collect(const struct sample *sample);

// LGCC, GCC or OOM_kind. NULL if it has none.
const char *java_cause(const struct sample *sample, const char *column);

// The last sample that has counters, or NULL.
const struct sample *java_last_counters(const struct process *process);

// The tick by which the old generation had last been collected. Zero if it is not known to have.
uint32_t java_old_collected_at(const struct process *process);

// The same, but not in the last tick, since its cleaners may still be running.
uint32_t java_cleaned_at(const struct process *process);

// Whether it ended, or overflowed its heap, with that full of live objects.
bool java_heap_exhausted(const struct process *process);

// False if they are not followed, or none has yet been through a collection.
bool java_sees_objects(const struct process *process);
