/* Two threads each add two blocks to one bucket of the pointer map, which moves when it is full.
 *
 * 1 agent/preload/base/lock.h: seen | 1, memory_order_acquire
 * 2 agent/preload/base/lock.h: store_release(lock, value);
 * 3 agent/preload/base/lock.c: atomic_compare_exchange_strong(lock, value, *value | 1)
 */
#define PLACES 3
#define STORES 10
#include "memory.pml"

#define WORD 0 /* Twice the bucket's number, plus the lock. */
#define COUNT(bucket) (1 + bucket)
#define CAPACITY 2

byte inserted;

active [2] proctype thread() {
    byte round, word, count;
    bool taken;
    for (round : 1 .. 2) {
        load(WORD, word, RELAXED);
        word = word & 2;
        compare_exchange(WORD, word, word | 1, taken, ORDER(1), RELAXED);
        do
        :: taken -> break
        :: else ->
            load(WORD, word, RELAXED);
            word = word & 2;
            compare_exchange(WORD, word, word | 1, taken, ORDER(3), SEQ_CST)
        od;
        load(COUNT(word / 2), count, RELAXED);
        assert(count == inserted);
        if
        :: count == CAPACITY ->
            word = 2;
            store(COUNT(1), count, RELAXED);
            store(WORD, word | 1, SEQ_CST);
            store(COUNT(0), 99, RELAXED) /* The old one is given back. */
        :: else
        fi;
        store(COUNT(word / 2), count + 1, RELAXED);
        inserted++;
        store(WORD, word, ORDER(2))
    }
}
