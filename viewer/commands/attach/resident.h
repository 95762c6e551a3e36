// Looks from outside at an agent that is in a process already.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

// The path of its library, or NULL.
char *resident_agent(pid_t pid);

enum resident_state {
    RESIDENT_NO_LEDGER, // Or none that this user may see.
    RESIDENT_COUNTING,
    RESIDENT_ABANDONED, // Its recorder is gone.
    RESIDENT_LEAVING,
};
enum resident_state resident_state(pid_t pid);

// Tells the agent to leave, in place of a recorder that is gone or does not answer.
bool resident_order_leave(pid_t pid);
