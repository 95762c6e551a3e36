// What the awkward but ordinary programs in this folder share.
//
// Each checks its own behaviour, prints exactly "ok" and exits 0. One of its processes, which may
// be a child or a later image, calls planted_leak once. A host with a PLUGIN half gets the path of
// that shared object as its argument. A new file here is a new test.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "line %d: failed: %s\n", __LINE__, #condition); \
            _exit(1);                                                       \
        }                                                                   \
    } while (0)

#ifndef PLANTED_BLOCK
#define PLANTED_BLOCK(bytes) malloc(bytes)
#endif

// Leaks 7 blocks and 7,777 bytes. The volatile counter keeps it to one call, and so one site.
__attribute__((noinline, unused)) static void planted_leak(void)
{
    for (volatile int i = 0; i < 7; i = i + 1) {
        void *volatile block = PLANTED_BLOCK(1111);
        CHECK(block != NULL);
        block = NULL;
    }
}

// Clears the stack below its caller. What calls leave there depends on the processor, and on
// whether symbols are bound lazily.
__attribute__((noinline, unused)) static void wipe_stack(void)
{
    volatile char near[1 << 14];
    for (size_t i = 0; i < sizeof near; i++)
        near[i] = 0;
}

// Allocates and frees blocks of many sizes.
static inline void churn(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        void *volatile block = malloc(16 + i % 900);
        CHECK(block != NULL);
        free(block);
    }
}

static inline int exit_code(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static inline void expect_success(pid_t child)
{
    CHECK(exit_code(child) == 0);
}
