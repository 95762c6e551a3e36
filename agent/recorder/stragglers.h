// Processes that have no agent but may yet start a program that has one, as a static launcher
// does. The recorder stays for as long as they live.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct stragglers *stragglers_new(void);

// For a process that was not followed. It may have ended already, and left children.
void stragglers_note(struct stragglers *stragglers, pid_t pid);

// `name` is the recorder's, by which their children are known.
bool stragglers_remain(struct stragglers *stragglers, const char *name);

// Those that were running when last asked, as /proc lists them. Zero past the last.
pid_t stragglers_at(const struct stragglers *stragglers, unsigned index);

// Whether a process, as /proc lists it, was started with that recorder's address.
bool stragglers_know_of(pid_t pid, const char *name);
