// Explains a group of labelled handles from their states. A leaking pool stops growing at its
// cap, so growth alone would miss it.
#pragma once

#include "judge/growth.h"
#include "judge/verdict.h"

// One row of table `handle`. Unknown numbers are -1 and unknown texts NULL.
struct handle_facts {
    const char *state;
    const char *role;
    double age_s;
    double idle_s; // Since data last moved; -1 if none ever did.
    int64_t unread_bytes;
    int awaiting_reply;
    bool inherited;
    const char *last_use; // Where it was last written to, such as "fetch.c:61".
    bool
        unlisted; // A TCP socket that is in none of the kernel's tables: never connected, or reset.
    bool caller_blocked; // The same thread asked another peer too, and still waits for that one.
};

// A group is one of:
//   - a process's connected sockets to one peer, from whatever sites;
//   - one site's other sockets (listening, accepted and so on);
//   - one site's leases, threads or statements.
struct group_facts {
    enum kind kind;
    const char *label; // The peer or the pool; may be NULL.
    const struct handle_facts *handles;
    size_t handle_count;
    int64_t live; // May exceed handle_count, as only a site's oldest handles are listed.
    const struct history_row *history; // The sum over the group's sites.
    size_t history_count;
    bool reused;         // They are meant to be kept, so only their growth is a fault.
    bool may_be_cache;   // They come from a pool of which tenure knows nothing.
    bool polls;          // Its requests are meant to wait.
    int64_t short_lived; // As in table `site`.
};

enum condition {
    CONDITION_NONE, // Nothing to say.
    CONDITION_LISTENING,
    CONDITION_SERVING,
    CONDITION_BUSY_POOL,
    CONDITION_IDLE_POOL,
    CONDITION_SLOW_PEER,
    CONDITION_ABANDONED_REPLIES, // A leaking pool.
    CONDITION_UNCLOSED,          // Their peers hung up long ago.
    CONDITION_NEVER_CONNECTED,
    CONDITION_STUCK_LEASES,
    CONDITION_UNJOINED_THREADS,
    CONDITION_COLLECTED_OPEN,
    CONDITION_LEFT_OPEN, // At the exit of a run that was too short to judge by growth.
    CONDITION_COUNT
};

const char *condition_name(enum condition condition);

struct diagnosis {
    enum condition condition;
    enum verdict verdict; // What these signs alone would justify. It is evidence for decide.c.
    int64_t affected;
    // The index of an affected handle with the commonest last use, whose use stack names the
    // culprit; -1 if there is none.
    ptrdiff_t culprit;
    char *text; // NULL for CONDITION_NONE. The caller frees it with g_free.
};

struct diagnosis diagnose_group(const struct timeline *timeline, const struct group_facts *group);

// Whether a socket is owed a reply of which nothing has come, or is still connecting.
bool diagnosis_is_waiting(const struct handle_facts *handle);

// Whether a socket has carried data lately, or has a client that is still connected. So is an old
// one that still carried data after its site's newest was opened, as in a pool that has since gone
// quiet: a leak's sockets are abandoned one after another. `newest_age_s` is -1 if unknown.
bool diagnosis_is_in_use(const struct timeline *timeline, const struct handle_facts *handle,
                         double newest_age_s);

// Whether a handle is among those that a diagnosis counted as affected.
bool diagnosis_affects(const struct diagnosis *diagnosis, const struct timeline *timeline,
                       const struct handle_facts *handle);
