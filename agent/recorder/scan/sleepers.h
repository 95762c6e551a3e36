// What a sleeping thread's registers may hide, learnt without stopping it.
//
// /proc shows a system call's arguments, but not the six registers that outlast a call. A function
// must save one of those before it uses it, and its unwind table says so. So a register holds
// nothing of the program's if none of its frames saved it, or if libc has saved it since.
#pragma once

#include "recorder/scan/areas.h"
#include "recorder/scan/threads.h"

enum { PRESERVED_REGISTERS = 6 };

struct sleepers *sleepers_new(const struct subject *subject);
void sleepers_free(struct sleepers *sleepers);
typedef struct sleepers Sleepers;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sleepers, sleepers_free)

// How many registers may hold a value of the program's: all, if there is no telling.
unsigned sleepers_inspect(struct sleepers *sleepers, struct space *space, const GArray *areas,
                          const struct thread *thread);

// Whether the site allocates inside a call to libc that an inspected thread has yet to return from.
// libc's own registers may hold such a block.
bool sleepers_may_hold(const struct sleepers *sleepers, uint32_t site);
