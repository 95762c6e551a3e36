// A longjmp, an exception or a cancellation can take a thread out of a hook for good. If a signal
// handler had interrupted the agent, that leaves the gate busy and perhaps a lock held.
//
// So the agent's data is whole between any two stores, but for the call in flight. Where it cannot
// be, rare work blocks signals, and frequent work is marked with lock_begin_fragile.
#pragma once

// The caller must not return into the hook. Forgets which handle it was acquiring.
void escape_from_call(void);

// The same for a hook that was interrupted. The thread goes on counting or, if it was in fragile
// work, the agent stops and says so.
void escape_from_interruption(void);

// Has the unwinder report to the above when it unwinds the calling function. Costs no instruction.
#define ESCAPE_WATCH_FRAME() __asm__(".cfi_personality 0x1b, escape_personality")
