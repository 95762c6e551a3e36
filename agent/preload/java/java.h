// In a JVM, native stacks end at the first Java frame. This continues them.
#pragma once

#include "preload/java/bridge.h"
#include "preload/loader/hook.h"

struct thread;

// NULL unless this process is a JVM that tenure has attached to. A forked child is none.
INTERNAL _Atomic(java_stack_reader *) java_read_stack;

INTERNAL struct library java_virtual_machine;

// While Thread.start runs, its caller's stack: inside the JVM, it is too late to ask.
INTERNAL PER_THREAD const struct java_stack *java_starting_thread;

// The site of a native handle that a JDBC driver is now acquiring. The driver's own object is
// what is counted, so such a handle gets no row.
INTERNAL PER_THREAD uint32_t java_driver_site;

// Returns the site to use instead of `site`, which was captured at `frame`. For any kind but heap
// it leaves the gate and enters it again, so the caller must hold no lock.
uint32_t java_continue_site(struct thread *thread, const uintptr_t *frame, enum kind kind,
                            uint32_t site);

// Whether a write to a socket is to leave it with no last-use stack. In a tight JDBC loop those
// would cost more than all the rest, and statements and leases have stacks of their own.
bool java_skips_use(uint32_t socket_site, uint32_t tick);
