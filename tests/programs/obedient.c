// Does what each line of its input says, and answers it with "done N". It starts with "done 0".
#include "arch/arch.h"
#include "host.h"
#include "listener.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static inline __attribute__((always_inline)) void inlined_leak(void)
{
    void *volatile block = malloc(99); // The inlined line.
    CHECK(block != NULL);
}

__attribute__((noinline)) static void outer_leak(void)
{
    inlined_leak(); // The calling line.
}

static void scribble_on_ledger(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int found = 0;
    while (fgets(line, sizeof line, maps)) {
        unsigned char *start = (unsigned char *)strtoul(line, NULL, 16);
        if (strstr(line, "memfd:") && strstr(line, "rw-s") && found++ == 0)
            for (size_t i = 0; i < 65536; i++)
                start[i] = (unsigned char)(i * i * 2654435761U >> 13);
    }
    CHECK(found > 0);
}

static void open_unseen(void)
{
    CHECK(syscall(SYS_openat, AT_FDCWD, "/dev/zero", O_RDONLY) >= 0);
}

static int last_opened = -1;

static void open_relative(void)
{
    CHECK((last_opened = open("notes.txt", O_CREAT | O_WRONLY, 0600)) >= 0);
}

static void close_unseen(void)
{
    CHECK(arch_syscall(SYS_close, last_opened, 0, 0, 0, 0, 0) == 0);
}

__attribute__((noinline)) static int dial(const struct sockaddr_in *address)
{
    int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(client, (const struct sockaddr *)address, sizeof *address) == 0);
    return client;
}

// Leaves one client waiting for a reply, and one with 5 bytes unread from a peer that hung up.
static void talk(void)
{
    struct sockaddr_in address;
    int listener = loopback_listen(&address, 2);
    CHECK(write(dial(&address), "ask", 3) == 3 && accept(listener, NULL, NULL) >= 0);
    dial(&address);
    int server = accept(listener, NULL, NULL);
    CHECK(write(server, "reply", 5) == 5 && close(server) == 0);
    dprintf(STDOUT_FILENO, "port %d\n", ntohs(address.sin_port));
}

static void *name_and_wait(void *name)
{
    prctl(PR_SET_NAME, name);
    pause();
    return NULL;
}

static void start_thread(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, name_and_wait, "merger") == 0);
}

static void end_main_thread(void)
{
    start_thread();
    talk();
    pthread_exit(NULL);
}

static void reuse_stderr(void)
{
    CHECK(dup2(open("client.txt", O_CREAT | O_WRONLY, 0600), STDERR_FILENO) == STDERR_FILENO);
}

static void die(void)
{
    raise(SIGKILL);
}

static void work_hard(void)
{
    churn(100000);
}

static const struct {
    const char *line;
    void (*run)(void);
} orders[] = {
    {"leak\n", planted_leak},
    {"inline\n", outer_leak},
    {"scribble\n", scribble_on_ledger},
    {"open unseen\n", open_unseen},
    {"open\n", open_relative},
    {"close unseen\n", close_unseen},
    {"talk\n", talk},
    {"thread\n", start_thread},
    {"reuse stderr\n", reuse_stderr},
    {"die\n", die},
    {"end main\n", end_main_thread},
    {"churn\n", work_hard},
};

int main(void)
{
    char line[64];
    for (int done = 0; dprintf(STDOUT_FILENO, "done %d\n", done), fgets(line, sizeof line, stdin);
         done++)
        for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
            if (strcmp(line, orders[i].line) == 0)
                orders[i].run();
    _exit(0); // Without touching a ledger that it may have spoilt.
}
