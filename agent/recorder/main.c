// tenure-recorder PROGRAM PID: see control_start_recorder.
// tenure-recorder --standing ADDRESS_FILE: what `tenure record` becomes.
#include "recorder/recorder.h"
#include "recorder/store/store.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { REPLY_DESCRIPTOR = 3 };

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
}

static struct recorder *start_for_command(const char *program, pid_t command)
{
    g_autoptr(GError) error = NULL;
    struct recorder *recorder = recorder_new(program, command, NULL, &error);
    if (!recorder) {
        dprintf(REPLY_DESCRIPTOR, "error %s", error->message);
        return NULL;
    }
    const struct control_address *address = &recorder->address;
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
    else if (!recorder->settings->quiet)
        fprintf(stderr, "tenure: recording into %s; give programs the variable in %s\n",
                recorder->store->path, address_file);
    return recorder;
}

int main(int count, char **arguments)
{
    bool standing = count == 3 && g_str_equal(arguments[1], "--standing");
    gint64 command = 0;
    if (count != 3 ||
        !(standing || g_ascii_string_to_signed(arguments[2], 10, 1, INT32_MAX, &command, NULL))) {
        fputs("tenure-recorder is started by tenure itself; see 'tenure run --help'\n", stderr);
        return 2;
    }
    block_signals();
    raise_limits();

    struct recorder *recorder =
        standing ? start_standing(arguments[2]) : start_for_command(arguments[1], (pid_t)command);
    if (!recorder)
        return 2;
    if (chdir("/") != 0) // Keeps no file system busy.
        return 2;
    g_main_loop_run(recorder->loop);
    _exit(0); // A download may still be running in another thread.
}
