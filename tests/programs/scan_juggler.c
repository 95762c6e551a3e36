// Threads keep moving the only pointers to blocks between globals, the heap, stacks and registers,
// and replacing the blocks. Nothing is lost, but for what `lost_plainly` allocates.
#include "host.h"

#include <pthread.h>
#include <string.h>

#include <stdatomic.h>

enum { THREADS = 4, SLOTS = 512, LOST = 100 };

struct ball {
    struct ball *volatile child;
};

static _Atomic(struct ball *) global_slots[SLOTS];
static _Atomic(struct ball *) *heap_slots[2];

__attribute__((noinline)) static struct ball *new_ball(void)
{
    struct ball *ball = calloc(1, 48);
    ball->child = calloc(1, 24);
    return ball;
}

static void *juggle(void *seed)
{
    _Atomic(struct ball *) pocket[8] = {0};
    _Atomic(struct ball *) *const places[] = {global_slots, heap_slots[0], heap_slots[1]};
    struct ball *hand = new_ball();
    for (unsigned long state = (unsigned long)seed;;) {
        state = state * 6364136223846793005UL + 1442695040888963407UL;
        hand = atomic_exchange(&places[(state >> 60) % 3][(state >> 40) % SLOTS], hand);
        hand = atomic_exchange(&pocket[(state >> 30) % 8], hand);
        if (hand && (state >> 10) % (1 << 18) == 0) {
            free(hand->child);
            free(hand);
            hand = new_ball();
        }
        void *volatile brief = malloc(state >> 57);
        free(brief);
    }
    return NULL;
}

__attribute__((noinline)) static void lost_plainly(void)
{
    for (int i = 0; i < LOST; i++) {
        void *volatile block = calloc(1, 200);
        (void)block;
    }
}

int main(void)
{
    lost_plainly();
    heap_slots[0] = calloc(SLOTS, sizeof(void *));
    heap_slots[1] = calloc(SLOTS, 1024);
    for (int i = 0; i < SLOTS; i++)
        global_slots[i] = new_ball();
    for (long i = 0; i < THREADS; i++)
        CHECK(pthread_create(&(pthread_t){0}, NULL, juggle, (void *)(i + 1)) == 0);
    printf("ready %d\n", getpid());
    fflush(stdout);
    pthread_exit(NULL);
}
