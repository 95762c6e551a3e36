// For programs that know what they hold. Each scenario runs once, in order, and says with EXPECT
// how many handles acquired under it are still held at exit: see harness/scenarios.py.
#pragma once

#include "host.h"

static struct {
    void (*run)(void);
} scenarios[128];
static int scenario_count;

// The program's arguments.
static char **arguments;

#define SCENARIO(name)                                                           \
    static void scenario_##name(void);                                           \
    __attribute__((constructor(200 + __COUNTER__))) static void add_##name(void) \
    {                                                                            \
        scenarios[scenario_count++].run = scenario_##name;                       \
    }                                                                            \
    __attribute__((noinline)) static void scenario_##name(void)

#define EXPECT(kind, count) EXPECT_BYTES(kind, count, 0)
#define EXPECT_BYTES(kind, count, bytes) \
    printf("expect %s %s %ld %ld\n", __func__, kind, (long)(count), (long)(bytes))

int main(int count, char **words)
{
    (void)count;
    arguments = words;
    for (int i = 0; i < scenario_count; i++) {
        scenarios[i].run();
        fflush(stdout);
    }
    return 0;
}
