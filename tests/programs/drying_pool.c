// drying_pool MODE: borrows from a pool of 24 every few milliseconds until its input ends.
//   refuses, blocks: the requests that fail keep their item, and the pool runs dry in that way.
//   exits: the same, and the program ends at the first refusal.
//   caches: it keeps 20 on purpose, and its last request is one that the pool rejects.
#include <poll.h>
#include <stdbool.h>
#include <string.h>

#include "host.h"

#define APART __attribute__((noinline, weak))

enum { ITEMS = 24, CACHED = 20, ROUND_MS = 20 };
static const char *mode;
static long items[ITEMS];
static long *spare[ITEMS];
static int spare_count;

static bool is(const char *name)
{
    return strcmp(mode, name) == 0;
}

APART long *take(bool is_valid)
{
    if (!spare_count && is("blocks"))
        _exit(getchar() != EOF);
    return spare_count && is_valid ? spare[--spare_count] : NULL;
}

APART void give(long *item)
{
    spare[spare_count++] = item;
}

APART void serve(void)
{
    long *item = take(true);
    if (item)
        give(item);
}

APART void keep(void)
{
    if (!take(true) && is("exits"))
        exit(1);
}

int main(int count, char **arguments)
{
    mode = arguments[count - 1];
    for (int i = 0; i < ITEMS; i++)
        give(&items[i]);
    for (int round = 0; poll(&(struct pollfd){.events = POLLIN}, 1, ROUND_MS) <= 0; round++) {
        if (is("caches") && round >= CACHED) {
            CHECK(round > CACHED || !take(false));
            continue;
        }
        serve();
        keep();
    }
}
