// Four threads swap blocks through shared slots, then resize and free each other's, so addresses
// are reused across threads at once. One leaks midway, in the size class being recycled.
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "host.h"

enum { THREADS = 4, SLOTS = 16, ROUNDS = 10000 };
static _Atomic(int *) slots[SLOTS];
static atomic_long balance;

static void consume(int *block)
{
    if (block == NULL)
        return;
    if (*block % 3 == 0)
        CHECK((block = realloc(block, 3000)) != NULL);
    balance -= *block;
    free(block);
}

static void *trade(void *id)
{
    for (int round = 0; round < ROUNDS; round++) {
        int *block = malloc(1100);
        CHECK(block != NULL);
        *block = round;
        balance += round;
        consume(atomic_exchange(&slots[round % SLOTS], block));
        if (id == NULL && round == ROUNDS / 2)
            planted_leak();
    }
    return NULL;
}

int main(void)
{
    mallopt(M_ARENA_MAX, 1); // one arena hands a freed address straight to another thread
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, trade, (void *)i) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    for (int i = 0; i < SLOTS; i++)
        consume(atomic_exchange(&slots[i], NULL));
    CHECK(balance == 0);
    puts("ok");
    return 0;
}
