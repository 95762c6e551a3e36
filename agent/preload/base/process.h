// What every layer may know of the process. life/ sets it up.
#pragma once

#include "ledger/control.h"
#include "preload/base/base.h"

struct process {
    pid_t pid;
    uint64_t image;
    enum heap_mode heap_mode;
    bool confined;         // A seccomp filter would punish it for talking to the recorder.
    bool changed_network;  // It may have left the recorder's network namespace.
    bool has_given_up;     // Children then make no system call at all.
    bool was_attached;     // Counting began while the program ran.
    _Atomic bool has_left; // It has been detached, and not attached since.
};
INTERNAL struct process process;

enum phase { PHASE_NEW, PHASE_STARTING, PHASE_MONITORED, PHASE_OFF };

// The kernel wipes this page in a child, so even a fork that runs no handlers is noticed.
struct process_page {
    _Alignas(ARCH_MAX_PAGE_BYTES) _Atomic enum phase phase;
};
INTERNAL struct process_page process_page;

// Of threads that have a state, or had one that is yet to be taken over.
INTERNAL _Atomic uint32_t process_thread_count;

// Raising it makes each thread forget its memos and see whether the agent has stopped.
INTERNAL _Atomic uint32_t process_epoch;

static inline bool process_is_monitored(void)
{
    return process_page.phase == PHASE_MONITORED;
}

// Whether a call that is being counted should be seen through, as it is just after a detach.
static inline bool process_finishes_calls(void)
{
    return process_is_monitored() || (process.has_left && !process.has_given_up);
}

// Between these a detach frees nothing, so the agent's memory may be used outside the gate, and by
// another thread. The first fails unless the process is monitored.
bool process_pin(void);
void process_unpin(void);
bool process_is_pinned(void);

// Stops counting for good, and says so in the ledger.
void process_give_up(void);

// True in a vfork child, which shares the agent's memory but not its descriptors or its fate.
bool process_is_borrowed(void);

// Keeps the recorder waiting a while for a child, in case this process ends first.
void process_expect_child(void);
