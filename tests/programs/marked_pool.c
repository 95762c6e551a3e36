// Valid as C and as C++.
// flags: -idirafter agent/include
#include <tenure.h>

#include <errno.h>

static char arenas[2][100];
static int evaluated;

__attribute__((noinline)) static void take(char *arena, int slot)
{
    TENURE_ACQUIRED(arena, arena + slot, 10, (evaluated++, "slot"));
}

int main(void)
{
    int slot;
    errno = EDOM;
    for (slot = 0; slot < 100; slot++) {
        take(arenas[0], slot);
        take(arenas[1], slot);
    }
    for (slot = 0; slot < 30; slot++)
        TENURE_RELEASED(arenas[0], arenas[0] + slot);
    TENURE_RELEASED(arenas[0], arenas[0]);
    TENURE_RELEASED(arenas[1], arenas[0] + 50);
    TENURE_RELEASED_ALL(arenas[1]);
    TENURE_RELEASED_ALL(NULL);
    return evaluated != 200 || errno != EDOM;
}
