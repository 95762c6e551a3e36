// A program may have the kernel kill it for system calls that it never makes itself. The agent
// reads each seccomp filter as it is installed, and gives up whatever the filter would punish.
#pragma once

// `number` is SYS_prctl or SYS_seccomp. Call it before the real call.
void sandbox_entering(long number, const long arguments[]);
