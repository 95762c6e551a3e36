// A program to attach to. Its argument says what its threads are doing meanwhile. At each line of
// input it leaks a known amount, and it exits with 1 if a wait was interrupted or errno changed.
// flags: -lsqlite3
#include <stdlib.h>

void *plugin_leak(void *to_free);

#ifdef PLUGIN
void *plugin_leak(void *to_free)
{
    free(to_free);
    void *volatile block = malloc(555);
    return block;
}
#else
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;
static void *volatile *volatile early_table; // The only path to what keep_block allocates.
static void *volatile early_block;
static sqlite3 *database;
static int events;
static atomic_bool ending;

static void *wait_for_events(void *unused)
{
    struct epoll_event event;
    epoll_wait(events, &event, 1, -1);
    perror("epoll_wait");
    exit(1);
    return unused;
}

__attribute__((noinline)) static void *churn(void *unused)
{
    for (size_t round = 0; !ending; round++) {
        void *volatile block = malloc(2000 + round % 5000);
        free(block);
    }
    return unused;
}

__attribute__((noinline)) static void *leak_blocks(void *unused)
{
    for (int i = 0; i < 7; i++)
        sink = malloc(1111);
    return unused;
}

__attribute__((noinline)) static void keep_block(void)
{
    early_table[0] = malloc(333);
}

__attribute__((noinline)) static void leak_handles(void)
{
    sqlite3_stmt *statements[2];
    for (int i = 0; i < 2; i++)
        sqlite3_prepare_v2(database, "SELECT 1", -1, &statements[i], NULL);
    sqlite3_finalize(statements[0]);
    if (socket(AF_INET, SOCK_STREAM, 0) < 0)
        abort();
}

__attribute__((noinline)) static void release_elsewhere(const char *plugin)
{
    __typeof__(plugin_leak) *leak = dlsym(dlopen(plugin, RTLD_LAZY), "plugin_leak");
    sink = leak(malloc(999));
    sink = strdup("from the C library");
    free(sink);
}

static void *obey(void *plugin)
{
    puts("ready");
    for (errno = EDOM; getchar() != EOF; errno = EDOM) {
        if (errno != EDOM)
            exit(1);
        free(early_block);
        early_block = NULL;
        leak_blocks(NULL);
        keep_block();
        leak_handles();
        release_elsewhere(plugin);
        pthread_t thread;
        pthread_create(&thread, NULL, leak_blocks, NULL);
        pthread_join(thread, NULL);
        puts("leaked");
    }
    ending = 1;
    return ferror(stdin) ? plugin : NULL;
}

static int obey_inside_loader(struct dl_phdr_info *info, size_t size, void *plugin)
{
    return info && size && !obey(plugin);
}

static void *start_programs(void *unused)
{
    for (;;) {
        pid_t child = 0;
        int status = 0;
        if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, NULL) != 0 ||
            waitpid(child, &status, 0) != child || status != 0)
            exit(1);
    }
    return unused;
}

// A thread that is frozen in fork holds the allocator's locks.
static void *fork_children(void *unused)
{
    for (;;) {
        pid_t child = fork();
        int status = 0;
        if (child == 0)
            _exit(0);
        if (waitpid(child, &status, 0) != child || status != 0)
            exit(1);
    }
    return unused;
}

// Holds the loader's lock until a line comes, further down than tenure looks.
// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static int hide_in_loader(struct dl_phdr_info *info, size_t size,
                                                    void *depth)
{
    if ((*(int *)depth)-- == 0)
        return puts("ready") && getchar();
    volatile int result = hide_in_loader(info, size, depth);
    return result;
}

static void *hold_loader(void *unused)
{
    dl_iterate_phdr(hide_in_loader, &(int){1000});
    ending = 1;
    return unused;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // For Yama.
    early_table = calloc(8, sizeof(void *));
    early_block = malloc(4444);
    sqlite3_open(":memory:", &database);
    const char *mode = arguments[1];
    struct sock_fprog allow_all = {1, &(struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    if (strcmp(mode, "seccomp") == 0 && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                                         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &allow_all)))
        return 2;
    if (strcmp(mode, "loader") == 0)
        return !dl_iterate_phdr(obey_inside_loader, arguments[2]);
    pthread_t waiter;
    pthread_t other;
    sigset_t
        child_ended; // Though ignored, it can interrupt a wait while a thread is in posix_spawn.
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, NULL);
    events = epoll_create1(0);
    pthread_create(&waiter, NULL, wait_for_events, NULL);
    for (int i = 0; i < 2 && strcmp(mode, "spawning") == 0; i++) {
        pthread_create(&other, NULL, start_programs, NULL);
        pthread_create(&other, NULL, fork_children, NULL);
    }
    if (strcmp(mode, "hidden") == 0) {
        pthread_create(&other, NULL, hold_loader, NULL);
        while (!ending)
            usleep(10000);
    }
    if (strcmp(mode, "busy") != 0)
        return obey(arguments[2]) != NULL;
    void *failure = NULL;
    pthread_create(&other, NULL, obey, arguments[2]);
    churn(NULL);
    pthread_join(other, &failure);
    return failure != NULL;
}
#endif
