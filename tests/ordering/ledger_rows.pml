/* A thread writes a handle's row twice, then defines a site and names it as the row's last user.
 * The recorder must see only whole rows and defined sites, and must not miss the last change.
 *
 * 1 agent/preload/handles/rows.h: atomic_thread_fence(memory_order_release);
 * 2 agent/preload/handles/rows.c: store_release(&row->sequence,
 * 3 agent/preload/handles/descriptors.c: store_release(&page_of(row)->changed, 1);
 * 4 agent/preload/thread/journal.c: store_release(&page->used,
 * 5 agent/preload/handles/descriptors.c: store_release(&row->use_site, site);
 * 6 agent/recorder/tally/reader.c: atomic_load_explicit(&row->sequence, memory_order_acquire);
 * 7 agent/recorder/tally/reader.c: atomic_thread_fence(memory_order_acquire);
 * 8 agent/recorder/tally/reader.c: atomic_exchange(&page->changed, 0);
 * 9 agent/recorder/tally/records.c: ->used, memory_order_acquire);
 */
#define PLACES 7
#define STORES 7
#include "memory.pml"

#define SEQUENCE 0
#define KEY 1
#define LABEL 2
#define CHANGED 3
#define USE_SITE 4
#define DEFINITION 5
#define USED 6

bool written;

active proctype agent() {
    byte version;
    for (version : 1 .. 2) {
        store(SEQUENCE, 2 * version - 1, RELAXED);
        release_fence(ORDER(1));
        store(KEY, version, RELAXED);
        store(LABEL, version, RELAXED);
        store(SEQUENCE, 2 * version, ORDER(2));
        store(CHANGED, 1, RELAXED) /* The fence and the recorder's second try suffice. */
    }
    store(DEFINITION, 1, RELAXED);
    store(USED, 1, ORDER(4));
    store(USE_SITE, 1, ORDER(5));
    store(CHANGED, 1, ORDER(3));
    written = true
}

active proctype recorder() {
    byte before, after, key, label, site, used, known;
    bool changed, torn;
    do
    :: before = 1;
       compare_exchange(CHANGED, before, 0, changed, ORDER(8), SEQ_CST);
       if
       :: changed || torn ->
           load(SEQUENCE, before, ORDER(6));
           load(KEY, key, RELAXED);
           load(LABEL, label, RELAXED);
           load(USE_SITE, site, RELAXED);
           acquire_fence(ORDER(7));
           load(SEQUENCE, after, SEQ_CST);
           torn = before % 2 || before != after;
           if
           :: !torn ->
               assert(key == before / 2 && label == key);
               known = key + site;
               load(USED, used, ORDER(9));
               load(DEFINITION, label, RELAXED);
               assert(used >= site && label >= used)
           :: else
           fi
       :: else
       fi;
       d_step { after = 0; key = 0; label = 0; site = 0; used = 0 }
    :: written && !NEWEST(CHANGED) && !torn -> assert(known == 3); break
    od
}
