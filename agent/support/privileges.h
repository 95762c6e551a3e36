// What tenure's own processes inherit from a favoured program, and should not have.
#pragma once

// Gives up real-time scheduling, a negative nice value, a high I/O priority, protection from the
// OOM killer and the program's own CPUs. A lower standing than usual is kept. Threads that are
// already running keep what they have.
void privileges_renounce(void);

// Calls `change`, unless an inherited seccomp filter kills a child that tries it first, as
// systemd's SystemCallFilter=~@privileged @resources does.
void privileges_change_if_allowed(void (*change)(const void *), const void *argument);
