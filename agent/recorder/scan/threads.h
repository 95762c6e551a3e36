// What can be learnt of a process's threads: from /proc, or by stopping them.
#pragma once

#include "recorder/scan/target.h"
#include "support/error.h"

struct thread {
    pid_t id;
    bool asleep;
    bool exact;       // All its registers are known.
    int64_t switches; // How often it has left a CPU.
    uint64_t stack;   // The lowest address of its stack that is in use, or zero if unknown.
    bool idle;        // Set by threads_count_active.
};

struct threads {
    GArray *all;           // Of struct thread, by id.
    GArray *registers;     // Of uint64_t: those of all the threads, as far as they are known.
    struct tracer *tracer; // While they are paused.
};

struct threads *threads_new(void);

// Sets `stack`. The program counter is zero unless it is in a system call.
void thread_place(struct thread *thread, const struct scan_target *target, uint64_t stack_pointer,
                  uint64_t counter);

// Lists the threads that have not ended, and disturbs none.
struct threads *threads_look(const struct scan_target *target);
void threads_free(struct threads *threads);
typedef struct threads Threads;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Threads, threads_free)

// How many threads may have run between two looks.
unsigned threads_count_active(struct threads *before, const struct threads *after);

// Stops every thread, and reads its registers.
struct threads *threads_pause(const struct scan_target *target, GError **error);

// False if they were let go too soon, because the recorder was stopped.
bool threads_resume(struct threads *threads);
