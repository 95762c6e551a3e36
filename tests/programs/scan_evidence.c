// At each line of input: loses some structures, and frees the blocks that it hid the time before.
#include "host.h"

#include <stdint.h>

enum { EACH = 20 };
#define SECRET UINT64_C(0x5a17c3e9d2b46f81)

struct node {
    struct node *links[4];
};

#define MAKER(name)                                           \
    __attribute__((noinline)) static struct node *name(void)  \
    {                                                         \
        struct node *volatile made = calloc(1, sizeof *made); \
        return made;                                          \
    }
MAKER(head)
MAKER(part)
MAKER(ring_owner)
MAKER(ring_member)
MAKER(ring_cargo)
MAKER(selfish)
MAKER(hidden)

static uintptr_t mangled[EACH];

__attribute__((noinline)) static void lose(int i)
{
    head()->links[0] = part();
    struct node *owner = ring_owner();
    struct node *member = ring_member();
    owner->links[0] = member;
    member->links[0] = owner;
    member->links[1] = ring_cargo();
    struct node *self = selfish();
    self->links[3] = self;
    void *earlier = mangled[i] ? (void *)(mangled[i] ^ SECRET) : NULL;
    mangled[i] = (uintptr_t)hidden() ^ SECRET;
    free(earlier);
}

int main(void)
{
    do {
        for (int i = 0; i < EACH; i++)
            lose(i);
        wipe_stack();
        printf("ready %d\n", getpid());
        fflush(stdout);
    } while (getchar() != EOF);
}
