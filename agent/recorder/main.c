// tenure-recorder PROGRAM PID: see control_start_recorder.
// tenure-recorder --standing ADDRESS_FILE: what `tenure record` becomes.
#include "recorder/recorder.h"
#include "recorder/store/store.h"
#include "support/privileges.h"

#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

enum { REPLY_DESCRIPTOR = 3, STACK_BYTES = 4 << 20, GUARD_BYTES = 256 << 10 };

// The limits that it inherits were meant for the program.
static void raise_limits(void)
{
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE,
                                    RLIMIT_CPU};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        struct rlimit limit;
        if (getrlimit(resources[i], &limit) == 0)
            setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
}

// Signals that are sent to a whole service are meant for the program too.
static void block_signals(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        sigdelset(&signals, faults[i]);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    // Those that the program ignores stay ignored, and SIGCHLD would lose children's statuses.
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
}

static struct recorder *start_for_command(const char *program, pid_t command)
{
    g_autoptr(GError) error = NULL;
    struct recorder *recorder = recorder_new(program, command, NULL, &error);
    if (!recorder) {
        dprintf(REPLY_DESCRIPTOR, "error %s", error->message);
        return NULL;
    }
    const struct control_address *address = &recorder->run.address;
    dprintf(REPLY_DESCRIPTOR, "ok %s:%u:%.*s", address->name, address->user, CONTROL_TOKEN_BYTES,
            address->token);
    close(REPLY_DESCRIPTOR);
    return recorder;
}

static struct recorder *start_standing(const char *address_file)
{
    g_autoptr(GError) error = NULL;
    struct recorder *recorder = recorder_new("standing", getpid(), address_file, &error);
    if (!recorder)
        fprintf(stderr, "tenure: %s\n", error->message);
    else if (!recorder->run.settings->quiet)
        fprintf(stderr, "tenure: recording into %s; give programs the variable in %s\n",
                recorder->store->path, address_file);
    return recorder;
}

static struct {
    bool standing;
    char **arguments;
    gint64 command;
} call;

static _Noreturn void record(void)
{
    struct recorder *recorder = call.standing
                                    ? start_standing(call.arguments[2])
                                    : start_for_command(call.arguments[1], (pid_t)call.command);
    if (!recorder || chdir("/") != 0) // Keeps no file system busy.
        exit(2);
    g_main_loop_run(recorder->loop);
    store_end(recorder->store);
    _exit(0); // A download may still be running in another thread.
}

// A scan needs more stack than a hard limit that was meant for the program may allow.
static void record_on_larger_stack(void)
{
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    ucontext_t context;
    if (stack == MAP_FAILED || mprotect(stack, GUARD_BYTES, PROT_NONE) != 0 ||
        getcontext(&context) != 0)
        return;
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&context, record, 0);
    setcontext(&context);
}

int main(int count, char **arguments)
{
    call.arguments = arguments;
    call.standing = count == 3 && g_str_equal(arguments[1], "--standing");
    if (count != 3 || !(call.standing || g_ascii_string_to_signed(arguments[2], 10, 1, INT32_MAX,
                                                                  &call.command, NULL))) {
        fputs("tenure-recorder is started by tenure itself; see 'tenure run --help'\n", stderr);
        return 2;
    }
    // SQLite's memory statistics take a lock for each allocation.
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    block_signals();
    raise_limits();
    if (!call.standing)
        privileges_renounce();
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < STACK_BYTES)
        record_on_larger_stack();
    record();
}
