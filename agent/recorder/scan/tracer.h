// Stopping threads with ptrace, which unlike SIGSTOP tells neither them nor their parent.
//
// A traced thread stays stopped until its tracer lets go or ends. So the tracer is a child process,
// which the kernel kills unless the recorder keeps showing signs of life: whatever stops the
// recorder, or the child, the program runs on. The same child takes the blow from a seccomp filter
// that kills for ptrace.
#pragma once

#include "arch/arch.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { TRACER_MAX_WORDS = (sizeof(struct user_regs_struct) + ARCH_VECTOR_NOTE_BYTES) / 8 };

struct traced_thread {
    enum { TRACED_RUNNING, TRACED_STOPPED, TRACED_ENDED } state;
    uint64_t stack_pointer;
    uint64_t counter; // Zero unless it is in a system call.
    uint32_t word_count;
    uint64_t words[TRACER_MAX_WORDS]; // Its registers.
};

// NULL if no process can be started.
struct tracer *tracer_start(void);

// Asks a thread to stop. Returns zero or an errno.
int tracer_seize(struct tracer *tracer, pid_t id);

// False if the tracer has gone.
bool tracer_look(struct tracer *tracer, pid_t id, struct traced_thread *thread);

// Whether its threads are still stopped.
bool tracer_is_alive(const struct tracer *tracer);

// Lets go of every thread.
void tracer_end(struct tracer *tracer);
