// Children, watches and shared memory can all go without any call of the program's, so the agent
// keeps no record of them. It only says where each was made, and the recorder asks the kernel which
// are left. It keeps errno.
#pragma once

#include "preload/handles/track.h"

// `key` is as in struct ledger_origin. `label` may be NULL.
void origins_note(struct call call, enum kind kind, uint64_t key, const char *label);

// Takes and returns the result of a call like fork.
pid_t origins_note_child(struct call call, pid_t child);
