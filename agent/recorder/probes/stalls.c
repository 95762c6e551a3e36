// A socket shows that its peer is silent. It cannot show that one request among many is late, so
// where a runtime follows requests, those are counted instead.
//
// A long poll waits just as a request to a stuck peer does. Only the past tells them apart.
#include "recorder/probes/stalls.h"

#include "arch/stops.h"
#include "recorder/probes/probes.h"
#include "support/proc.h"

#include <string.h>
#include <sys/syscall.h>

enum {
    LATE_US = 2000000,
    RESUMED_WITHIN_US = 5000000, // Slow replies may all come at once, and then none is late.
    FEWEST_WAITS = 3,
    FEWEST_POLLS = 2,
    PROMPT_FOR_EACH_WAIT = 2, // More than a handshake and a first reply.
    LEAST_HABIT_US = 5000000,
    HABIT_SHARE = 3,
    MOST_CALLS = 1 << 14,
    MOST_KEPT = 32,
    MOST_THREADS_ASKED = 512,
};

// What a process awaits from one peer, now.
struct waits {
    GPtrArray *requests; // Of struct handle, like the next: those that have had no reply.
    GPtrArray *sockets;
    int64_t heard_us; // When any socket last received from it.
};

static void waits_free(void *item)
{
    struct waits *waits = item;
    g_ptr_array_unref(waits->requests);
    g_ptr_array_unref(waits->sockets);
    g_free(waits);
}

static struct waits *waits_for(GHashTable *peers, const char *peer)
{
    struct waits *waits = g_hash_table_lookup(peers, peer);
    if (!waits) {
        waits = g_memdup2(&(struct waits){g_ptr_array_new(), g_ptr_array_new()}, sizeof *waits);
        g_hash_table_insert(peers, (char *)peer, waits);
    }
    return waits;
}

// Zero unless it waits.
static int64_t waiting_since(const struct handle *handle)
{
    const struct socket_activity *activity = &handle->activity;
    if (handle->flags & ROW_INHERITED || !handle->label)
        return 0;
    if (handle->flags & ROW_WAITING || g_strcmp0(activity->state, "SYN_SENT") == 0)
        return (int64_t)(handle->born_ns / 1000);
    bool open = g_strcmp0(activity->state, "ESTABLISHED") == 0 && activity->unread_bytes <= 0;
    return open && handle->role == SOCKET_CONNECTED ? activity->owed_since_us : 0;
}

// A request may have a host's name, and no port, where its socket has an address.
static const char *peer_of_socket(GHashTable *peers, const GPtrArray *asked, const char *label)
{
    const char *address = label + strcspn(label, " ");
    address += *address != '\0';
    const char *port = strrchr(address, ':') ?: "";
    if (g_hash_table_contains(peers, address))
        return address;
    const char *found = NULL;
    for (guint i = 0; i < asked->len; i++) {
        const char *peer = asked->pdata[i];
        const char *own_port = strrchr(peer, ':');
        bool usual = g_str_equal(port, ":80") || g_str_equal(port, ":443");
        if (g_ascii_isalpha(*peer) && (own_port ? g_str_equal(own_port, port) : usual)) {
            if (found)
                return address;
            found = peer;
        }
    }
    return found ?: address;
}

static void gather_requests(const struct site *site, GHashTable *peers, GPtrArray *asked)
{
    for (GList *link = site->handles->members.head; link; link = link->next) {
        struct handle *handle = link->data;
        if (!waiting_since(handle))
            continue;
        struct waits *waits = waits_for(peers, handle->label->text);
        if (waits->requests->len == 0)
            g_ptr_array_add(asked, handle->label->text);
        g_ptr_array_add(waits->requests, handle);
    }
}

// A call is the stack that last wrote to a socket, with its peer or with any. Some may collide.
static void *call_of(const struct handle *socket, bool with_peer)
{
    uint64_t stack = socket->use_site;
    return GSIZE_TO_POINTER(stack << 32 | (with_peer ? g_str_hash(socket->label->text) : 0));
}

static size_t times_prompt(const struct process *process, const struct handle *socket,
                           bool with_peer)
{
    GHashTable *calls = process->probes->prompt_calls;
    return calls ? GPOINTER_TO_SIZE(g_hash_table_lookup(calls, call_of(socket, with_peer))) : 0;
}

// A call that has just begun to wait gets no credit for the replies to the one before.
static void credit_call(struct process *process, struct handle *socket)
{
    struct socket_activity *activity = &socket->activity;
    bool earned = activity->prompt_replies != activity->credited_replies &&
                  (!activity->owed_since_us || socket->use_site == activity->credited_site);
    activity->credited_replies = activity->prompt_replies;
    activity->credited_site = socket->use_site;
    if (!earned || activity->unasked >= activity->prompt_replies) // It is a stream of notices.
        return;
    GHashTable *calls = process->probes->prompt_calls =
        process->probes->prompt_calls ?: g_hash_table_new(NULL, NULL);
    if (g_hash_table_size(calls) >= MOST_CALLS)
        g_hash_table_remove_all(calls);
    for (int with_peer = 0; with_peer < 2; with_peer++)
        g_hash_table_insert(calls, call_of(socket, with_peer),
                            GSIZE_TO_POINTER(times_prompt(process, socket, with_peer) + 1));
}

static void gather_sockets(struct process *process, const struct site *site, GHashTable *peers,
                           const GPtrArray *asked)
{
    for (GList *link = site->handles->members.head; link; link = link->next) {
        struct handle *handle = link->data;
        if (handle->role != SOCKET_CONNECTED || !handle->activity.state || !handle->label)
            continue;
        struct waits *waits = waits_for(peers, peer_of_socket(peers, asked, handle->label->text));
        credit_call(process, handle);
        waits->heard_us = MAX(waits->heard_us, handle->activity.heard_us);
        if (waiting_since(handle))
            g_ptr_array_add(waits->sockets, handle);
    }
}

// Whether the thread that last wrote to a socket is blocked on it, alone or beside a few others.
static bool is_blocked_on(const struct process *process, const struct handle *socket)
{
    enum { FEW_DESCRIPTORS = 3 };
    g_autofree char *text =
        socket->thread_id > 0 && process->proc_pid == process->own_pid
            ? proc_read("/proc/%d/task/%d/syscall", process->proc_pid, socket->thread_id)
            : NULL;
    struct arch_sleep sleep;
    if (!proc_parse_sleep(text, &sleep))
        return false;
    uint64_t call = sleep.call;
    bool polls = call == SYS_ppoll;
#ifdef SYS_poll
    polls |= call == SYS_poll;
#endif
    if (polls)
        return sleep.arguments[1] > 0 && sleep.arguments[1] <= FEW_DESCRIPTORS;
    return sleep.arguments[0] == (uint64_t)socket->descriptor &&
           (call == SYS_read || call == SYS_readv || call == SYS_recvfrom || call == SYS_recvmsg);
}

// The stack at which the most of them wait. Returns how many threads do, anywhere.
static int64_t count_threads(const struct process *process, const GPtrArray *handles,
                             uint32_t *commonest)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    size_t most = 0;
    for (guint i = 0; i < handles->len; i++) {
        const struct handle *handle = handles->pdata[i];
        if (!handle->use_site)
            continue;
        void *site = GUINT_TO_POINTER(handle->use_site);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, site)) + 1;
        g_hash_table_insert(counts, site, GSIZE_TO_POINTER(count));
        *commonest = count > most ? handle->use_site : *commonest;
        most = MAX(most, count);
        if (handle->flags & ROW_WAITING ||
            (i < MOST_THREADS_ASKED && is_blocked_on(process, handle)))
            g_hash_table_add(threads, GINT_TO_POINTER(handle->thread_id));
    }
    return g_hash_table_size(threads);
}

// How many of them come from a call that has often been answered at once.
static guint count_prompt(const struct process *process, const GPtrArray *late, bool with_peer)
{
    int64_t least = (int64_t)PROMPT_FOR_EACH_WAIT * late->len;
    guint count = 0;
    for (guint i = 0; i < late->len; i++) {
        const struct handle *handle = late->pdata[i];
        count += handle->site->short_lived > least ||
                 (int64_t)times_prompt(process, handle, with_peer) > least;
    }
    return count;
}

static int64_t waits_of(const struct stall *stall)
{
    return MAX(stall->requests, stall->sockets);
}

// What the waits show, if they are an episode.
static bool measure(const struct process *process, const struct waits *waits, struct stall *now)
{
    bool by_request = waits->requests->len >= FEWEST_WAITS;
    const GPtrArray *handles = by_request ? waits->requests : waits->sockets;
    int64_t at_us = by_request ? process->observed_us : process->probes->census_applied_us;
    g_autoptr(GPtrArray) late = g_ptr_array_new();
    bool piled = false;
    for (guint i = 0; i < handles->len; i++) {
        struct handle *handle = handles->pdata[i];
        int64_t waited_us = at_us - waiting_since(handle);
        if (waited_us < LATE_US)
            continue;
        g_ptr_array_add(late, handle);
        now->can_be_prompt |= g_strcmp0(handle->activity.state, "SYN_SENT") == 0;
        piled |= handle->activity.requests_piled;
        now->site = waited_us > now->longest_us ? handle->site : now->site;
        now->longest_us = MAX(now->longest_us, waited_us);
    }
    if (late->len < FEWEST_POLLS && !piled)
        return false;
    guint prompt = count_prompt(process, late, true);
    now->was_prompt =
        piled || prompt >= FEWEST_WAITS || (late->len >= FEWEST_WAITS && 2 * prompt >= late->len);
    now->can_be_prompt |= piled || count_prompt(process, late, false) > 0;
    now->started_us = at_us - now->longest_us;
    now->seen_us = at_us;
    if (waits->sockets->len > 0)
        now->silent_us = MIN(now->longest_us, process->probes->census_applied_us - waits->heard_us);
    now->silent_us = now->silent_us >= LATE_US ? now->silent_us : 0;
    now->requests = waits->requests->len;
    now->sockets = waits->sockets->len;
    now->threads = count_threads(process, handles, &now->waiting_site);
    return true;
}

static void stall_free(void *item)
{
    g_free(((struct stall *)item)->peer);
    g_free(item);
}

static int64_t weight_of(const struct stall *stall)
{
    return !stall->over ? INT64_MAX : (stall->was_prompt || stall->is_usual) * stall->waited_us;
}

static struct stall *begin(struct process *process, const char *peer, const struct stall *now)
{
    GPtrArray *stalls = process->probes->stalls;
    struct stall *stall = NULL;
    if (stalls->len < MOST_KEPT)
        g_ptr_array_add(stalls, stall = g_memdup2(&(struct stall){stalls->len + 1}, sizeof *stall));
    for (guint i = 0; !stall || (stall->peer && i < stalls->len); i++)
        if (!stall || weight_of(stalls->pdata[i]) < weight_of(stall))
            stall = stalls->pdata[i];
    if (stall->peer && !stall->over)
        return NULL;
    g_free(stall->peer);
    int64_t ticks = now->longest_us / process->settings->tick_us + 1;
    *stall = (struct stall){stall->number,
                            g_strdup(peer),
                            now->site,
                            (uint32_t)MAX(0, process->tick - ticks),
                            .started_us = now->started_us,
                            .seen_us = now->seen_us,
                            .first_waits = waits_of(now)};
    return stall;
}

static bool has_piled_up(const struct stall *stall, const struct stall *now)
{
    return waits_of(now) > 2 * stall->first_waits;
}

// The polls of a queue that is busy for a while are still the same episode.
static bool goes_on(const struct stall *known, const struct stall *now)
{
    bool is_recent = !known->over || now->seen_us - known->seen_us <= RESUMED_WITHIN_US;
    if (!known->is_usual)
        return is_recent;
    return !has_piled_up(known, now) &&
           (is_recent || known->waited_us * HABIT_SHARE >= now->started_us - known->started_us);
}

// Waits are usual if they end, and were never brief, and no more of them pile up.
static void judge_habit(struct stall *stall)
{
    stall->is_usual |= !stall->can_be_prompt && stall->waited_us >= LEAST_HABIT_US &&
                       !has_piled_up(stall, stall) &&
                       (stall->over || stall->waited_us - stall->longest_us >= LATE_US / 2);
}

static void extend(struct process *process, const char *peer, const struct stall *now)
{
    GPtrArray *stalls = process->probes->stalls =
        process->probes->stalls ?: g_ptr_array_new_with_free_func(stall_free);
    struct stall *stall = NULL;
    for (guint i = 0; i < stalls->len; i++) {
        struct stall *known = stalls->pdata[i];
        if (g_str_equal(known->peer, peer) && goes_on(known, now) && (!stall || stall->is_usual))
            stall = known;
    }
    if (!stall && !(stall = begin(process, peer, now)))
        return;
    stall->tick = process->tick;
    stall->waited_us +=
        stall->waited_us ? MIN(now->longest_us, now->seen_us - stall->seen_us) : now->longest_us;
    stall->seen_us = now->seen_us;
    stall->silent_us = MAX(stall->silent_us, now->silent_us);
    stall->longest_us = MAX(stall->longest_us, now->longest_us);
    stall->requests = MAX(stall->requests, now->requests);
    stall->sockets = MAX(stall->sockets, now->sockets);
    if (now->threads >= stall->threads && now->waiting_site)
        stall->waiting_site = now->waiting_site;
    stall->threads = MAX(stall->threads, now->threads);
    stall->was_prompt |= now->was_prompt && !stall->is_usual;
    stall->can_be_prompt |= now->can_be_prompt;
    stall->over = false;
    stall->unsaved = true;
    judge_habit(stall);
}

// A silence ends with the first reply.
static void end_quiet_ones(struct process *process)
{
    const GPtrArray *stalls = process->probes->stalls;
    for (guint i = 0; stalls && i < stalls->len; i++) {
        struct stall *stall = stalls->pdata[i];
        bool silent = 2 * stall->silent_us > stall->seen_us - stall->started_us;
        if (!stall->over && stall->tick != process->tick &&
            (silent || process->observed_us - stall->seen_us > RESUMED_WITHIN_US)) {
            stall->over = stall->unsaved = true;
            judge_habit(stall);
        }
    }
}

void stalls_observe(struct process *process)
{
    const GPtrArray *sites = process->handles->grouped;
    if (sites->len == 0 || !survey_begin(&process->probes->stall_survey, process->observed_us))
        return;
    g_autoptr(GHashTable) peers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, waits_free);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    for (guint i = 0; i < sites->len; i++)
        if (kind_traits[((struct site *)sites->pdata[i])->kind].borrowed)
            gather_requests(sites->pdata[i], peers, asked);
    for (guint i = 0; i < sites->len; i++)
        if (kind_traits[((struct site *)sites->pdata[i])->kind].has_peer)
            gather_sockets(process, sites->pdata[i], peers, asked);
    GHashTableIter walk;
    void *peer = NULL;
    void *waits = NULL;
    for (g_hash_table_iter_init(&walk, peers); g_hash_table_iter_next(&walk, &peer, &waits);) {
        struct stall now = {0};
        if (measure(process, waits, &now))
            extend(process, peer, &now);
    }
    end_quiet_ones(process);
    survey_end(&process->probes->stall_survey, process->observed_us, process->settings->tick_us);
}
