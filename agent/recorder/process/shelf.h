// Room for more descriptors than RLIMIT_NOFILE allows. That limit is on one table, so a thread
// with a table of its own can keep them, and lend them back. Any thread may call these.
//
// Descriptors go in sets, one for each process, in which -1 is a gap.
#pragma once

#include "ledger/control.h"
#include "support/proc.h"

typedef int descriptor_set[HELLO_DESCRIPTOR_COUNT];

// How many sets fit in an eighth of the recorder's own table.
unsigned shelf_share(void);

// Keeps copies. NULL if there is no way to.
struct shelved *shelf_put(const descriptor_set set);

// Makes copies of the copies, as far as the caller's table has room.
void shelf_get(const struct shelved *shelved, descriptor_set set);
void shelf_drop(struct shelved *shelved);

void descriptors_close(descriptor_set set);

// recv, with the descriptors that come with the message at the front of `set`.
ssize_t descriptors_receive(int socket, void *buffer, size_t bytes, descriptor_set set);

// Moves descriptors from the front of `set` to the places that have their bit in `places`.
void descriptors_spread(descriptor_set set, unsigned places);
