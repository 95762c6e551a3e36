/* Lets tenure follow a program's own pools, arenas and queues: each item appears as a lease, with
 * the stack that acquired it. There is no library to link. Without tenure's agent in the process,
 * a mark evaluates its arguments and tests one pointer.
 *
 * `pool` and `item` are any two pointers that together name the item; neither is dereferenced.
 * Marks are safe on any thread, and keep errno. */
#ifndef TENURE_H
#define TENURE_H

#include <stddef.h>

/* After taking an item. `bytes` may be zero. `label`, which may be NULL, is copied and recorded. */
#define TENURE_ACQUIRED(pool, item, bytes, label) \
    TENURE_MARK(TENURE_EVENT_ACQUIRED, pool, item, bytes, label)

/* Before giving it back, after which another thread could take it. */
#define TENURE_RELEASED(pool, item) TENURE_MARK(TENURE_EVENT_RELEASED, pool, item, 0, NULL)

/* Before resetting or destroying a pool. */
#define TENURE_RELEASED_ALL(pool) TENURE_MARK(TENURE_EVENT_RELEASED_ALL, pool, NULL, 0, NULL)

/* The rest is not for direct use. */

enum { TENURE_EVENT_ACQUIRED, TENURE_EVENT_RELEASED, TENURE_EVENT_RELEASED_ALL };

typedef void tenure_mark_function(int event, const void *pool, const void *item, size_t bytes,
                                  const char *label);

#if defined(__GNUC__) && defined(__linux__) && defined(__x86_64__) && defined(__LP64__)
/* In a program that is not position-independent, a weak function would be fixed as absent when it
 * is linked. A reference through the global offset table is left to the loader. */
#define TENURE_FIND_AGENT(agent)                                  \
    __asm__(".weak tenure_mark_v1\n\t"                            \
            "{movq tenure_mark_v1@GOTPCREL(%%rip), %0"            \
            "|mov %0, QWORD PTR [rip + tenure_mark_v1@GOTPCREL]}" \
            : "=r"(agent))
#elif defined(__GNUC__) && defined(__linux__) && defined(__aarch64__) && defined(__LP64__)
#define TENURE_FIND_AGENT(agent)                     \
    __asm__(".weak tenure_mark_v1\n\t"               \
            "adrp %0, :got:tenure_mark_v1\n\t"       \
            "ldr %0, [%0, :got_lo12:tenure_mark_v1]" \
            : "=r"(agent))
#endif

#ifdef TENURE_FIND_AGENT
/* A tail call would take the marking function off the stack. */
#define TENURE_KEEP_FRAME() __asm__ __volatile__("")
#else
#define TENURE_FIND_AGENT(agent) ((agent) = NULL)
#define TENURE_KEEP_FRAME() ((void)0)
#endif

#define TENURE_MARK(event, pool, item, bytes, label)                                        \
    do {                                                                                    \
        const void *tenure_pool_ = (pool);                                                  \
        const void *tenure_item_ = (item);                                                  \
        size_t tenure_bytes_ = (bytes);                                                     \
        const char *tenure_label_ = (label);                                                \
        tenure_mark_function *tenure_agent_;                                                \
        TENURE_FIND_AGENT(tenure_agent_);                                                   \
        if (tenure_agent_) {                                                                \
            tenure_agent_(event, tenure_pool_, tenure_item_, tenure_bytes_, tenure_label_); \
            TENURE_KEEP_FRAME();                                                            \
        }                                                                                   \
    } while (0)

#endif
