/* A thread claims a page, counts a block's birth and death in it, and seals it. The recorder reads
 * it at any moment and gives it back, and the thread uses it again for the next tick.
 *
 * 1 agent/preload/base/pages.c: store_release(&page->state, PAGE_OPEN);
 * 2 agent/preload/thread/tally.c: store_release(&tally->page->used, used + 1);
 * 3 agent/preload/thread/tally.h: store_release(&cell->released,
 * 4 agent/preload/base/pages.c: store_release(&page->state, PAGE_SEALED);
 * 5 agent/recorder/tally/reader.c: atomic_load_explicit(&page->state, memory_order_acquire);
 * 6 agent/recorder/tally/reader.c: atomic_load_explicit(&page->used, memory_order_acquire);
 * 7 agent/recorder/tally/reader.c: atomic_load_explicit(counter, memory_order_acquire);
 */
#define PLACES 7
#define STORES 7
#include "memory.pml"

#define STATE 0
#define TICK 1
#define USED 2
#define SITE 3
#define ACQUIRED 4
#define RELEASED 5
#define FREE_PAGES 6
#define FREE 0
#define OPEN 1
#define SEALED 2

active proctype agent() {
    byte tick, top;
    bool popped = true;
    for (tick : 1 .. 2) {
        do
        :: popped -> break
        :: else -> top = 1; compare_exchange(FREE_PAGES, top, 0, popped, SEQ_CST, SEQ_CST)
        od;
        popped = false;
        store(TICK, tick, RELAXED);
        store(USED, 0, RELAXED);
        store(STATE, OPEN, ORDER(1));
        store(SITE, tick, RELAXED);
        store(ACQUIRED, 0, RELAXED);
        store(RELEASED, 0, RELAXED);
        store(USED, 1, ORDER(2));
        store(ACQUIRED, 1, RELAXED);
        store(RELEASED, 1, ORDER(3));
        store(STATE, SEALED, ORDER(4))
    }
}

active proctype recorder() {
    byte expected = 1;
    byte state, value, used, acquired, released;
    do
    :: expected > 2 -> break
    :: else ->
        load(STATE, state, ORDER(5));
        if
        :: state != FREE ->
            load(TICK, value, RELAXED);
            assert(value == expected);
            load(USED, used, ORDER(6));
            if
            :: used ->
                load(RELEASED, released, ORDER(7));
                load(ACQUIRED, acquired, RELAXED);
                load(SITE, value, RELAXED);
                assert(value == expected && released <= acquired)
            :: else
            fi
        :: else
        fi;
        if
        :: state == SEALED ->
            assert(used && acquired && released);
            store(STATE, FREE, SEQ_CST);
            store(FREE_PAGES, 1, SEQ_CST);
            expected++
        :: else
        fi;
        d_step { state = 0; value = 0; used = 0; acquired = 0; released = 0 }
    od
}
