/* C11's relaxed, acquire and release accesses and fences, for two threads.
 *
 * Each place keeps every value that was stored there. A thread has a view: for each place, the
 * oldest store that it may still read. A load takes any store from there on, so stale values and
 * reordered stores are all explored. A release hands the writer's view to whoever acquires it.
 * Plain accesses count as relaxed. No load sees a store that is yet to be made.
 *
 * A model defines PLACES and STORES first, and uses ORDER(n) for each ordering that it relies on.
 * -DWITHOUT=n makes that one relaxed. */
#ifndef WITHOUT
#define WITHOUT 0
#endif
#define ORDER(n) (WITHOUT != n)
#define RELAXED false
#define SEQ_CST true /* Taken as no more than acquire and release. */

typedef View { byte at[PLACES] }
typedef Place { byte last; byte value[STORES]; View view[STORES] }
Place place[PLACES];
View current[2];
View fenced[2]; /* As it was at the last release fence. */
View pending[2]; /* What an acquire fence would add. */
hidden byte each, chosen;

#define NEWEST(p) place[p].value[place[p].last]

inline join(into, from) {
    for (each : 0 .. PLACES - 1) {
        into.at[each] = (from.at[each] > into.at[each] -> from.at[each] : into.at[each])
    }
}

inline read_chosen(p, result, acquires) {
    result = place[p].value[current[_pid].at[p]];
    join(pending[_pid], place[p].view[current[_pid].at[p]]);
    if
    :: acquires -> chosen = current[_pid].at[p]; join(current[_pid], place[p].view[chosen])
    :: else
    fi
}

inline append(p, new, releases) {
    place[p].last++;
    place[p].value[place[p].last] = new;
    current[_pid].at[p] = place[p].last;
    if
    :: releases -> join(place[p].view[place[p].last], current[_pid])
    :: else -> join(place[p].view[place[p].last], fenced[_pid])
    fi
}

inline load(p, result, acquires) {
    atomic {
        do
        :: current[_pid].at[p] < place[p].last -> current[_pid].at[p]++
        :: break
        od;
        skip;
        d_step { read_chosen(p, result, acquires) }
    }
}

inline store(p, new, releases) {
    d_step { append(p, new, releases) }
}

/* It reads the newest store, and passes on what that one released. */
inline compare_exchange(p, expected, new, succeeded, acquires, releases) {
    d_step {
        succeeded = NEWEST(p) == expected;
        if
        :: succeeded ->
            current[_pid].at[p] = place[p].last;
            read_chosen(p, expected, acquires);
            append(p, new, releases);
            join(place[p].view[place[p].last], place[p].view[place[p].last - 1])
        :: else
        fi
    }
}

inline release_fence(is_there) {
    d_step { if :: is_there -> join(fenced[_pid], current[_pid]) :: else fi }
}

inline acquire_fence(is_there) {
    d_step { if :: is_there -> join(current[_pid], pending[_pid]) :: else fi }
}
