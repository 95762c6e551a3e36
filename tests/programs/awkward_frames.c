// Reaches malloc at one stack address by different callers, which only the frame pointer tells
// apart, then through a realigned frame and a signal. Each caller leaks a size of its own.
#include <alloca.h>
#include <signal.h>
#include <stdint.h>

#include "host.h"

#define KEEP_FRAME __asm__ volatile("" ::: "memory")

static uintptr_t meeting_point;

__attribute__((noinline)) static void leak(size_t bytes)
{
    void *volatile block = malloc(bytes);
    CHECK(block != NULL);
}

// Whatever is above it, it calls `leak` from the same place, and leaves stale return addresses be.
__attribute__((noinline)) static void level_off(size_t bytes)
{
    void *volatile gap = alloca((uintptr_t)__builtin_frame_address(0) - meeting_point);
    leak(bytes);
    CHECK(gap != NULL);
}

__attribute__((noinline)) static void shallow(void)
{
    level_off(100);
    KEEP_FRAME;
}

__attribute__((noinline)) static void deep(void)
{
    char room[512];
    __asm__ volatile("" : : "r"(room) : "memory");
    level_off(200);
    KEEP_FRAME;
}

__attribute__((noinline, noclone)) static void realigned(int length, int b, int c, int d, int e,
                                                         int f, int on_stack)
{
    _Alignas(256) volatile char aligned[256];
    volatile char variable[length];
    aligned[0] = variable[0] = (char)(b + c + d + e + f + on_stack);
    leak(300);
    CHECK(aligned[0] == variable[0]);
}

static void handler(int number)
{
    (void)number;
    leak(400);
    KEEP_FRAME;
}

int main(void)
{
    meeting_point = (uintptr_t)__builtin_frame_address(0) - 8192;
    CHECK(signal(SIGUSR1, handler) != SIG_ERR);
    for (int round = 1; round <= 10; round++) {
        shallow();
        deep();
        realigned(round * 40, 1, 2, 3, 4, 5, 6);
        CHECK(raise(SIGUSR1) == 0);
    }
    return 0;
}
