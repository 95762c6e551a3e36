#include "judge/condition.h"

#include "judge/parameters.h"

struct patience patience_of(const struct timeline *timeline)
{
    const struct process_facts *process = timeline_process(timeline);
    double tick_s = (double)process->tick_us / G_USEC_PER_SEC;
    double old_s = tick_s * process->old_after_ticks;
    double stall_s = MIN(old_s, MAX(STALL_S, 2 * tick_s));
    bool ended = process->ending == ENDING_ORDERLY;
    return (struct patience){.old_s = old_s,
                             .wait_s = MAX(tick_s, NOTICEABLE_WAIT_S),
                             .stall_s = stall_s,
                             .unread_s = ended ? 0 : stall_s,
                             .dropped_s = ended ? MIN(old_s, DROPPED_BEFORE_EXIT_S) : old_s,
                             .ended = ended};
}

static bool is(const char *text, const char *value)
{
    return g_strcmp0(text, value) == 0;
}

double handle_quiet_s(const struct handle_facts *handle)
{
    return handle->idle_s >= 0 ? handle->idle_s : handle->age_s;
}

bool handle_hung_up(const struct handle_facts *handle)
{
    return is(handle->state, "CLOSE_WAIT") || is(handle->state, "CLOSE") || handle->unlisted;
}

bool handle_may_be_goodbye(const struct handle_facts *handle, double bytes)
{
    return handle_hung_up(handle) && handle->awaiting_reply != 1 &&
           (double)handle->unread_bytes <= bytes;
}

static bool abandoned(const struct handle_facts *handle, struct patience patience)
{
    return is(handle->role, "connected") && handle->unread_bytes > 0 && !handle->caller_blocked &&
           handle_quiet_s(handle) >= patience.unread_s &&
           !handle_may_be_goodbye(handle, ALERT_BYTES);
}

// A pool finds out that its peer has gone when it next looks. A server should notice at once, and
// so should a client that is owed a reply.
static bool unclosed(const struct handle_facts *handle, struct patience patience)
{
    return handle_hung_up(handle) && handle_quiet_s(handle) >= patience.old_s &&
           (is(handle->role, "accepted") || handle->awaiting_reply == 1);
}

static bool never_connected(const struct handle_facts *handle, struct patience patience)
{
    return is(handle->role, "connected") && handle->idle_s < 0 && handle->age_s >= patience.old_s &&
           (handle->unlisted || is(handle->state, "CLOSE"));
}

bool diagnosis_is_in_use(const struct timeline *timeline, const struct handle_facts *handle,
                         double newest_age_s)
{
    double old_s = patience_of(timeline).old_s;
    bool is_served = is(handle->role, "accepted") || is(handle->role, "listening");
    bool is_busy = handle->idle_s < handle->age_s / 2 && handle->idle_s < old_s;
    bool is_pooled = handle->unread_bytes <= 0 && handle->idle_s <= newest_age_s &&
                     handle->age_s - handle->idle_s >= old_s;
    return !handle_hung_up(handle) &&
           (is_served || (handle->idle_s >= 0 && (is_busy || is_pooled)));
}

bool diagnosis_is_waiting(const struct handle_facts *handle)
{
    return is(handle->role, "connected") &&
           (is(handle->state, "SYN_SENT") ||
            (is(handle->state, "ESTABLISHED") && handle->awaiting_reply == 1 &&
             handle->unread_bytes <= 0));
}

static bool waiting(const struct handle_facts *handle, struct patience patience)
{
    (void)patience;
    return diagnosis_is_waiting(handle);
}

static bool idle(const struct handle_facts *handle, struct patience patience)
{
    return is(handle->role, "connected") && handle_quiet_s(handle) >= patience.old_s &&
           !handle->caller_blocked;
}

static bool connected(const struct handle_facts *handle, struct patience patience)
{
    (void)patience;
    return is(handle->role, "connected");
}

static bool listening(const struct handle_facts *handle, struct patience patience)
{
    (void)patience;
    return is(handle->role, "listening");
}

static bool accepted(const struct handle_facts *handle, struct patience patience)
{
    (void)patience;
    return is(handle->role, "accepted");
}

static bool overdue(const struct handle_facts *handle, struct patience patience)
{
    return handle->age_s >= patience.dropped_s && !is(handle->state, "waiting");
}

static bool unjoined(const struct handle_facts *handle, struct patience patience)
{
    return is(handle->state, "finished") && (patience.ended || overdue(handle, patience));
}

static bool collected(const struct handle_facts *handle, struct patience patience)
{
    (void)patience;
    return is(handle->state, "collected");
}

static bool left_open(const struct handle_facts *handle, struct patience patience)
{
    (void)handle;
    return patience.ended;
}

static const struct {
    const char *name;
    bool (*shows)(const struct handle_facts *handle, struct patience patience);
} conditions[CONDITION_COUNT] = {
    [CONDITION_NONE] = {"none"},
    [CONDITION_LISTENING] = {"listening", listening},
    [CONDITION_SERVING] = {"serving", accepted},
    [CONDITION_BUSY_POOL] = {"busy pool", connected},
    [CONDITION_IDLE_POOL] = {"idle pool", idle},
    [CONDITION_SLOW_PEER] = {"slow peer", waiting},
    [CONDITION_ABANDONED_REPLIES] = {"abandoned replies", abandoned},
    [CONDITION_UNCLOSED] = {"unclosed", unclosed},
    [CONDITION_NEVER_CONNECTED] = {"never connected", never_connected},
    [CONDITION_STUCK_LEASES] = {"stuck leases", overdue},
    [CONDITION_UNJOINED_THREADS] = {"unjoined threads", unjoined},
    [CONDITION_COLLECTED_OPEN] = {"collected while open", collected},
    [CONDITION_LEFT_OPEN] = {"left open", left_open},
};

const char *condition_name(enum condition condition)
{
    return conditions[condition].name;
}

// What a child inherited is its parent's business.
bool condition_shows(enum condition condition, const struct handle_facts *handle,
                     struct patience patience)
{
    return condition != CONDITION_NONE && !handle->inherited &&
           conditions[condition].shows(handle, patience);
}

bool diagnosis_affects(const struct diagnosis *diagnosis, const struct timeline *timeline,
                       const struct handle_facts *handle)
{
    return condition_shows(diagnosis->condition, handle, patience_of(timeline));
}
