// links: viewer
#include "judge/diagnosis.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// Diagnoses `count` alike handles that have been there for the last 40 s of 100.
static void expect(enum kind kind, size_t count, struct handle_facts handle,
                   enum condition condition, enum verdict verdict, const char *opening)
{
    g_autofree struct handle_facts *handles = g_new(struct handle_facts, count);
    for (size_t i = 0; i < count; i++)
        handles[i] = handle;
    int64_t live = (int64_t)count;
    struct history_row row = {60, 60, {.live = live, .floor = live, .peak = live}};
    struct group_facts group = {kind, "127.0.0.1:8983", handles, count, live, &row, 1};
    struct timeline *timeline = timeline_new(&(struct process_facts){100, G_USEC_PER_SEC, 15});
    struct diagnosis diagnosis = diagnose_group(timeline, &group);
    assert_string_equal(condition_name(diagnosis.condition), condition_name(condition));
    assert_int_equal(diagnosis.verdict, verdict);
    assert_int_equal(diagnosis_affects(&diagnosis, timeline, &handle), condition != CONDITION_NONE);
    if (opening && !g_str_has_prefix(diagnosis.text, opening))
        fail_msg("%s", diagnosis.text);
    g_free(diagnosis.text);
    timeline_free(timeline);
}

static struct handle_facts client(const char *state, double idle_s, int unread, bool awaiting)
{
    return (struct handle_facts){state,  "connected", 40,    idle_s,
                                 unread, awaiting,    false, "fetch.c:61"};
}

static void a_leaking_pool_names_its_last_user(void **state)
{
    (void)state;
    const char *text = "20 sockets to 127.0.0.1:8983, level for 40 s, all idle with unread "
                       "replies, last used at fetch.c:61.";
    expect(KIND_SOCKET, 20, client("ESTABLISHED", 39, 5, false), CONDITION_ABANDONED_REPLIES,
           VERDICT_LEAK, text);
    expect(KIND_SOCKET, 20, client("CLOSE_WAIT", 39, 512, false), CONDITION_ABANDONED_REPLIES,
           VERDICT_LEAK, text);
    expect(KIND_SOCKET, 1, client("ESTABLISHED", 39, 512, true), CONDITION_ABANDONED_REPLIES,
           VERDICT_SUSPECT, NULL);
}

static void a_slow_peer_is_no_leak(void **state)
{
    (void)state;
    expect(KIND_SOCKET, 20, client("ESTABLISHED", 30, 0, true), CONDITION_SLOW_PEER,
           VERDICT_SUSPECT, "20 sockets to 127.0.0.1:8983, level for 40 s, all waiting");
    expect(KIND_SOCKET, 20, client("SYN_SENT", -1, 0, false), CONDITION_SLOW_PEER, VERDICT_SUSPECT,
           NULL);
}

static void healthy_pools_are_bounded(void **state)
{
    (void)state;
    static const int TLS_ALERT = 24;
    struct handle_facts resting[] = {client("ESTABLISHED", 39, 0, false),
                                     client("CLOSE_WAIT", 39, 0, false),
                                     client("CLOSE_WAIT", 39, TLS_ALERT, false)};
    for (size_t i = 0; i < G_N_ELEMENTS(resting); i++)
        expect(KIND_SOCKET, 20, resting[i], CONDITION_IDLE_POOL, VERDICT_BOUNDED, NULL);
    expect(KIND_SOCKET, 20, client("ESTABLISHED", 0, 0, true), CONDITION_BUSY_POOL, VERDICT_BOUNDED,
           NULL);
    expect(KIND_SOCKET, 20, client("ESTABLISHED", 1, 512, true), CONDITION_BUSY_POOL,
           VERDICT_BOUNDED, NULL);
    // A subscription.
    expect(KIND_SOCKET, 1, client("ESTABLISHED", 39, 0, true), CONDITION_IDLE_POOL, VERDICT_BOUNDED,
           NULL);
}

static void a_server_must_close_what_clients_have_left(void **state)
{
    (void)state;
    struct handle_facts handle = {"LISTEN", "listening", 40, -1};
    expect(KIND_SOCKET, 1, handle, CONDITION_LISTENING, VERDICT_BOUNDED, NULL);
    handle = (struct handle_facts){"ESTABLISHED", "accepted", 40, 39, .awaiting_reply = true};
    expect(KIND_SOCKET, 20, handle, CONDITION_SERVING, VERDICT_BOUNDED, NULL);
    handle.state = "CLOSE_WAIT";
    expect(KIND_SOCKET, 20, handle, CONDITION_UNCLOSED, VERDICT_LEAK, NULL);
    handle.inherited = true;
    expect(KIND_SOCKET, 20, handle, CONDITION_NONE, VERDICT_BOUNDED, NULL);
}

static void other_kinds_have_their_own_signs(void **state)
{
    (void)state;
    struct handle_facts handle = {.age_s = 40, .idle_s = -1};
    expect(KIND_LEASE, 20, handle, CONDITION_STUCK_LEASES, VERDICT_SUSPECT, NULL);
    expect(KIND_STATEMENT, 20, handle, CONDITION_NONE, VERDICT_BOUNDED, NULL);
    handle.state = "running";
    expect(KIND_THREAD, 20, handle, CONDITION_NONE, VERDICT_BOUNDED, NULL);
    handle.state = "finished";
    expect(KIND_THREAD, 20, handle, CONDITION_UNJOINED_THREADS, VERDICT_SUSPECT, NULL);
    handle.state = "collected";
    expect(KIND_STATEMENT, 1, handle, CONDITION_COLLECTED_OPEN, VERDICT_LEAK, NULL);
    expect(KIND_LEASE, 20, (struct handle_facts){.age_s = 2}, CONDITION_NONE, VERDICT_BOUNDED,
           NULL);
}

static void curl_handles_may_be_kept(void **state)
{
    (void)state;
    struct handle_facts handles[] = {{.age_s = 40}, {.age_s = 40}, {.age_s = 40}};
    struct group_facts group = {KIND_LEASE, "curl easy handle", handles, 3, 3, .reused = true};
    struct timeline *timeline = timeline_new(&(struct process_facts){100, G_USEC_PER_SEC, 15});
    assert_int_equal(diagnose_group(timeline, &group).condition, CONDITION_NONE);
    timeline_free(timeline);
}

// It gains a lease in each of ten ticks, and then stays level.
static enum condition followed_pool_with(int64_t short_lived)
{
    enum { LEASES = 10 };
    struct handle_facts handles[LEASES];
    struct history_row rows[LEASES];
    for (int i = 0; i < LEASES; i++) {
        handles[i] = (struct handle_facts){.age_s = 80 - 2 * i};
        uint32_t tick = 20 + 2 * i;
        rows[i] = (struct history_row){tick, tick, {.live = i + 1, .floor = i + 1, .peak = i + 1}};
    }
    struct group_facts group = {KIND_LEASE,
                                "take",
                                handles,
                                LEASES,
                                LEASES,
                                rows,
                                LEASES,
                                .may_be_cache = true,
                                .short_lived = short_lived};
    struct timeline *timeline = timeline_new(&(struct process_facts){100, G_USEC_PER_SEC, 15});
    struct diagnosis diagnosis = diagnose_group(timeline, &group);
    g_free(diagnosis.text);
    timeline_free(timeline);
    return diagnosis.condition;
}

static void a_followed_pool_may_be_a_cache(void **state)
{
    (void)state;
    assert_int_equal(followed_pool_with(0), CONDITION_NONE);
    assert_int_equal(followed_pool_with(500), CONDITION_STUCK_LEASES);
}

static bool is_pooled(struct handle_facts handle, double newest_age_s)
{
    struct timeline *timeline = timeline_new(&(struct process_facts){100, G_USEC_PER_SEC, 15});
    bool pooled = diagnosis_is_in_use(timeline, &handle, newest_age_s);
    timeline_free(timeline);
    return pooled;
}

static void a_quiet_pool_is_no_pile(void **state)
{
    (void)state;
    assert_true(is_pooled(client("ESTABLISHED", 21, 0, false), 22));
    assert_false(is_pooled(client("ESTABLISHED", 21, 0, false), 2));  // Others replaced it.
    assert_false(is_pooled(client("ESTABLISHED", 39, 0, false), 40)); // A burst, each used once.
    assert_false(is_pooled(client("ESTABLISHED", 21, 5, false), 22)); // Its reply was abandoned.
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leaking_pool_names_its_last_user),
        cmocka_unit_test(a_slow_peer_is_no_leak),
        cmocka_unit_test(healthy_pools_are_bounded),
        cmocka_unit_test(a_quiet_pool_is_no_pile),
        cmocka_unit_test(a_server_must_close_what_clients_have_left),
        cmocka_unit_test(other_kinds_have_their_own_signs),
        cmocka_unit_test(curl_handles_may_be_kept),
        cmocka_unit_test(a_followed_pool_may_be_a_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
