// exits_with_threads HOW MASK: ends by HOW while other threads run, having lost two blocks.
// flags: -Wl,-z,now
// A thread aborts if it ever finds the agent's connection to the recorder, which is open while the
// process waits at its exit. Another aborts if its sleep is interrupted.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static const char *mask;
static sem_t ready;
static void *volatile sink;

static void block_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    if (strcmp(mask, "libc") == 0)
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (strcmp(mask, "raw") == 0)
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, NULL, sizeof(uint64_t));
    if (strcmp(mask, "unusable-stack") == 0) {
        enum { BYTES = 1 << 16 };
        void *stack = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = BYTES}, NULL);
    }
    sem_post(&ready);
}

static void *watch(void *unused)
{
    block_signals();
    for (struct stat status; fstat(3, &status) != 0 || !S_ISSOCK(status.st_mode);)
        usleep(50);
    abort();
    return unused;
}

static void *hold_in_register(void *unused)
{
    void *block = malloc(555);
    block_signals();
    pause();
    __asm__ volatile("" : : "r"(block));
    abort();
    return unused;
}

static void sleep_cramped(void)
{
    block_signals();
    for (;;)
        syscall(SYS_ppoll, NULL, 0, NULL, NULL);
}

// A coroutine, with a kilobyte of stack above a guard.
static void *run_coroutine(void *unused)
{
    enum { GUARD_BYTES = 1 << 16 };
    char *area =
        mmap(NULL, 2L * GUARD_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(area, GUARD_BYTES, PROT_NONE);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = area + GUARD_BYTES, .ss_size = 1024};
    makecontext(&context, sleep_cramped, 0);
    setcontext(&context);
    return unused;
}

static void *read_input(void *stream)
{
    // Since glibc 2.38, exit() itself waits for the lock.
    if (!__GLIBC_PREREQ(2, 38))
        flockfile(stream);
    block_signals();
    pause();
    abort();
}

__attribute__((noinline)) static void planted_leak(void)
{
    for (int i = 0; i < 2; i++)
        sink = malloc(64);
    sink = NULL;
}

static void say_goodbye(void)
{
    puts("goodbye");
    fflush(stdout);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    const char *how = arguments[1];
    mask = arguments[2];
    closefrom(3);
    setvbuf(stdout, malloc(BUFSIZ), _IOFBF, BUFSIZ);
    sem_init(&ready, 0, 0);
    void *(*const routines[])(void *) = {watch, hold_in_register, read_input};
    for (size_t i = 0; i < sizeof routines / sizeof *routines; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, routines[i], stdin);
        sem_wait(&ready);
    }
    if (strcmp(mask, "cramped") == 0) {
        pthread_create(&(pthread_t){0}, NULL, run_coroutine, NULL);
        sem_wait(&ready);
        usleep(100000);
    }
    planted_leak();
    at_quick_exit(say_goodbye);
    puts("buffered");
    if (strcmp(how, "exit") == 0)
        exit(7);
    if (strcmp(how, "_exit") == 0)
        _exit(7);
    if (strcmp(how, "quick_exit") == 0)
        quick_exit(7);
    return 7;
}
