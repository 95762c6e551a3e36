// kernel_objects MODE...: does one round of each mode every few milliseconds until its input ends.
// A mode is a function of the same name. Those that start with leak_ are at fault.
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MODE static __attribute__((noipa, optimize("no-optimize-sibling-calls"))) void
#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(3)))

enum { MOST_ROUNDS = 400, ROUND_MS = 15, PAGE = 4096 };

static int round_number;
static char page[PAGE];
static char *const true_command[] = {"/bin/true", NULL};

static const char *name_of(const char *what, int round)
{
    static char name[64];
    sprintf(name, "%s.%d.%d", what, getpid(), round);
    return name;
}

static inline __attribute__((always_inline)) void start_child(void)
{
    if (fork() == 0)
        _exit(0);
}

MODE leak_forks(void)
{
    start_child();
}

MODE leak_spawns(void)
{
    CHECK(posix_spawn(NULL, *true_command, NULL, NULL, true_command, environ) == 0);
}

MODE leak_vforks(void)
{
    if (vfork() == 0) {
        execv(*true_command, true_command);
        _exit(1);
    }
}

MODE ignore_children(void)
{
    signal(SIGCHLD, SIG_IGN);
    start_child();
}

MODE want_no_zombies(void)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDWAIT}, NULL);
    start_child();
}

static void reap(int signal)
{
    while (signal && waitpid(-1, NULL, WNOHANG) > 0)
        ;
}

MODE reap_in_handler(void)
{
    signal(SIGCHLD, reap);
    start_child();
}

MODE keep_children_running(void)
{
    if (round_number % 4 == 0 && fork() == 0)
        _exit((int)read(STDIN_FILENO, page, 1));
}

MODE use_shell(void)
{
    CHECK(system(":") == 0 && pclose(popen(":", "r")) == 0);
}

static inline __attribute__((always_inline)) int watch_folder(const char *what)
{
    static int inotify;
    inotify = inotify ?: inotify_init1(0);
    CHECK(mkdir(name_of(what, round_number), 0700) == 0);
    return inotify_add_watch(inotify, name_of(what, round_number), IN_MODIFY);
}

MODE leak_watches(void)
{
    CHECK(watch_folder("kept") >= 0);
}

MODE let_watches_drop(void)
{
    CHECK(watch_folder("gone") >= 0);
    rmdir(name_of("gone", round_number - 2));
}

static int segments[MOST_ROUNDS];

MODE leak_system_v(void)
{
    CHECK((segments[round_number] = shmget(IPC_PRIVATE, PAGE, 0600) + 1) > 0);
}

MODE leak_posix(void)
{
    int file = shm_open(name_of("/tenure-test", round_number), O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, PAGE) == 0 && close(file) == 0);
}

MODE remove_segments(void)
{
    CHECK(shmctl(shmget(IPC_PRIVATE, PAGE, 0600), IPC_RMID, NULL) == 0);
    close(shm_open(name_of("/tenure-test-gone", 0), O_RDWR | O_CREAT, 0600));
    CHECK(shm_unlink(name_of("/tenure-test-gone", 0)) == 0);
}

MODE leak_log(void)
{
    static int log;
    log = log ?: open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    unlink("log");
    CHECK(write(log, page, PAGE) == PAGE);
}

// It is opened as a temporary file might be, but another process deletes it.
MODE leak_journal(void)
{
    static FILE *journal;
    if (!journal)
        CHECK((journal = fopen("journal", "w+")) && system("rm journal") == 0);
    CHECK(write(fileno(journal), page, PAGE) == PAGE);
}

MODE leak_trace(void)
{
    static int trace;
    trace = trace ?: open("trace.log", O_RDWR | O_CREAT, 0600);
    unlink("trace.log");
    CHECK(write(trace, page, PAGE) == PAGE);
}

MODE leak_mapped_files(void)
{
    int file = open("segment", O_RDWR | O_CREAT, 0600);
    CHECK(write(file, page, PAGE) == PAGE);
    CHECK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0) != MAP_FAILED);
    CHECK(close(file) == 0 && unlink("segment") == 0);
}

MODE spill(void)
{
    static FILE *scratch;
    scratch = scratch ?: tmpfile();
    CHECK(write(fileno(scratch), page, PAGE) == PAGE);
}

MODE spill_by_name(void)
{
    static FILE *first;
    static int second;
    if (!first) {
        first = fopen("./run1", "w+");
        second = open("run2", O_RDWR | O_CREAT, 0600);
        CHECK(remove("run1") == 0 && unlinkat(AT_FDCWD, "run2", 0) == 0);
    }
    CHECK(write(fileno(first), page, PAGE) == PAGE && write(second, page, PAGE) == PAGE);
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

MODE leak_threads(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, rest, NULL) == 0);
}

MODE leak_sockets(void)
{
    static int listener;
    static struct sockaddr_in address = {.sin_family = AF_INET};
    if (!listener) {
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        listener = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(bind(listener, &address, sizeof address) == 0 && listen(listener, 1) == 0);
        getsockname(listener, &address, &(socklen_t){sizeof address});
    }
    CHECK(connect(socket(AF_INET, SOCK_STREAM, 0), &address, sizeof address) == 0);
    int server = accept(listener, NULL, NULL);
    CHECK(write(server, page, PAGE) == PAGE && close(server) == 0);
}

#define ROW(mode) #mode, mode
static const struct {
    const char *name;
    void (*run)(void);
} modes[] = {
    {ROW(leak_forks)},      {ROW(leak_spawns)},       {ROW(leak_vforks)},
    {ROW(ignore_children)}, {ROW(want_no_zombies)},   {ROW(reap_in_handler)},
    {ROW(use_shell)},       {ROW(leak_watches)},      {ROW(keep_children_running)},
    {ROW(leak_system_v)},   {ROW(let_watches_drop)},  {ROW(remove_segments)},
    {ROW(leak_posix)},      {ROW(leak_mapped_files)}, {ROW(leak_log)},
    {ROW(spill)},           {ROW(leak_threads)},      {ROW(leak_sockets)},
    {ROW(leak_journal)},    {ROW(leak_trace)},        {ROW(spill_by_name)},
};

int main(int count, char **arguments)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    for (; poll(&input, 1, ROUND_MS) <= 0; round_number += round_number < MOST_ROUNDS)
        for (int i = 1; i < count && round_number < MOST_ROUNDS; i++)
            for (size_t j = 0; j < sizeof modes / sizeof *modes; j++)
                if (strcmp(arguments[i], modes[j].name) == 0)
                    modes[j].run();
    for (int i = 0; i < round_number; i++) {
        shm_unlink(name_of("/tenure-test", i));
        if (segments[i])
            shmctl(segments[i] - 1, IPC_RMID, NULL);
    }
}
