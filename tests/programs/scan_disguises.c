// Keeps blocks by pointers that are not plain aligned words, and loses others beside them.
#include "host.h"

#include <stdint.h>
#include <string.h>

enum { EACH = 50 };

struct __attribute__((packed)) node {
    char kind;
    struct node *next;
};

#define MAKER(name)                                      \
    __attribute__((noinline)) static uint64_t name(void) \
    {                                                    \
        void *volatile made = calloc(1, 40);             \
        return (uint64_t)made;                           \
    }
MAKER(kept_in_packed_list)
MAKER(kept_in_six_bytes)
MAKER(kept_boxed)
MAKER(kept_reversed)
MAKER(kept_inverted)
MAKER(kept_shifted_down)
MAKER(kept_shifted_up)
MAKER(lost_plainly)
MAKER(lost_packed_list)

static volatile struct node list;
static volatile uint64_t words[5][EACH];
static char *volatile bytes;

__attribute__((noinline)) static void make(void)
{
    bytes = calloc(EACH, 7);
    struct node *lost = NULL;
    for (size_t i = 0; i < EACH; i++) {
        struct node *node = (struct node *)kept_in_packed_list();
        node->next = list.next;
        list.next = node;
        memcpy(bytes + 7 * i + 1, &(uint64_t){kept_in_six_bytes()}, 6);
        words[0][i] = kept_boxed() | UINT64_C(0xfffc) << 48;
        words[1][i] = __builtin_bswap64(kept_reversed());
        words[2][i] = ~kept_inverted();
        words[3][i] = kept_shifted_down() >> 3;
        words[4][i] = kept_shifted_up() << 1 | 1;
        lost_plainly();
        node = (struct node *)lost_packed_list();
        node->next = lost;
        lost = node;
    }
}

int main(void)
{
    make();
    wipe_stack();
}
