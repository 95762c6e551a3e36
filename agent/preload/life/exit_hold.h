// Waiting at the very end of an exit, so that the recorder can scan the heap.
#pragma once

#include "ledger/control.h"
#include "preload/base/base.h"

// What the caller of ending_note had in registers. Its stack follows.
struct exit_point {
    uintptr_t registers[ARCH_SAVED_REGISTERS];
    uintptr_t stack[];
};

// At registration: the recorder may come too late for a program that lives a millisecond.
void exit_hold_arm(void);

bool exit_hold_is_wanted(void);
void exit_hold_publish(const struct exit_point *point);

// False if it is stopped or gone. True if there is no telling, as from another pid namespace.
bool recorder_may_answer(int connection);

// Sends the request and waits, but not for a recorder that is stopped or gone.
void exit_hold_wait(int connection, const struct control_request *request);
