#include "judge/diagnosis.h"

#include "judge/condition.h"
#include "judge/parameters.h"
#include "text/words.h"

// The handles of a group that show one condition.
struct tally {
    enum condition condition;
    int64_t count;
    int64_t hung_up;
    int64_t goodbyes;
    double least_quiet_s;
    double mean_quiet_s;
};

static struct tally tally_of(enum condition condition, const struct group_facts *group,
                             struct patience patience)
{
    struct tally tally = {condition};
    for (size_t i = 0; i < group->handle_count; i++) {
        const struct handle_facts *handle = &group->handles[i];
        if (!condition_shows(condition, handle, patience))
            continue;
        if (tally.count++ == 0 || handle_quiet_s(handle) < tally.least_quiet_s)
            tally.least_quiet_s = handle_quiet_s(handle);
        tally.mean_quiet_s += (handle_quiet_s(handle) - tally.mean_quiet_s) / (double)tally.count;
        tally.hung_up += handle_hung_up(handle);
        tally.goodbyes += handle_may_be_goodbye(handle, GOODBYE_BYTES);
    }
    return tally;
}

struct examination {
    const struct timeline *timeline;
    const struct group_facts *group;
    struct patience patience;
    int64_t live;
    GString *text;
};

static ptrdiff_t find_culprit(const struct examination *exam, enum condition condition)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    ptrdiff_t culprit = -1;
    size_t most = 0;
    for (size_t i = 0; i < exam->group->handle_count; i++) {
        const struct handle_facts *handle = &exam->group->handles[i];
        if (!handle->last_use || !condition_shows(condition, handle, exam->patience))
            continue;
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, handle->last_use)) + 1;
        g_hash_table_insert(counts, (char *)handle->last_use, GSIZE_TO_POINTER(count));
        if (count > most) {
            most = count;
            culprit = (ptrdiff_t)i;
        }
    }
    return culprit;
}

// How long the group has been the size that it is.
static double level_s(const struct examination *exam)
{
    const struct group_facts *group = exam->group;
    uint32_t now = timeline_process(exam->timeline)->tick;
    struct series series = {group->history, group->history_count, now};
    if (series.count == 0 || series_level(&series, series.count - 1).last != exam->live)
        return 0; // The history covers other peers too.
    return timeline_seconds(exam->timeline, series_level_since(&series), now);
}

// "20 sockets to 127.0.0.1:8983, level for 40 s"
static void say_group(struct examination *exam, const char *preposition)
{
    const struct kind_traits *traits = &kind_traits[exam->group->kind];
    g_string_append(exam->text, words_counted(exam->live, traits->singular, traits->plural).text);
    if (preposition && exam->group->label)
        g_string_append_printf(exam->text, " %s %s", preposition, exam->group->label);
    double level = level_s(exam);
    if (level >= exam->patience.old_s / 2)
        g_string_append_printf(exam->text, ", level for %s", words_duration(level).text);
}

// ", all" or ", 12 of them"
static void say_share(struct examination *exam, const struct tally *tally)
{
    if (tally->count == exam->live)
        g_string_append(exam->text, tally->count == 1 ? "," : ", all");
    else
        g_string_append_printf(exam->text, ", %s%s of them",
                               (int64_t)exam->group->handle_count < exam->live ? "at least " : "",
                               words_count(tally->count).text);
}

static struct diagnosis conclude(struct examination *exam, const struct tally *tally,
                                 enum verdict verdict, const char *meaning)
{
    ptrdiff_t culprit = find_culprit(exam, tally->condition);
    if (culprit >= 0 && tally->condition >= CONDITION_SLOW_PEER)
        g_string_append_printf(exam->text, ", last used at %s",
                               exam->group->handles[culprit].last_use);
    g_string_append_printf(exam->text, ".%s%s", meaning ? " " : "", meaning ? meaning : "");
    // Only a site's oldest are listed: if they all show it, the finding is about the whole site.
    bool all = tally->count == (int64_t)exam->group->handle_count;
    return (struct diagnosis){.condition = tally->condition,
                              .verdict = verdict,
                              .affected = all ? exam->live : tally->count,
                              .culprit = culprit,
                              .text = g_strdup(exam->text->str)};
}

static const struct diagnosis NOTHING = {.culprit = -1};

static enum growth_shape shape_of(const struct examination *exam)
{
    struct site_past site = {exam->group->kind, exam->group->history, exam->group->history_count};
    return growth_measure(exam->timeline, &site).shape;
}

static struct diagnosis diagnose_healthy_sockets(struct examination *exam)
{
    const struct group_facts *group = exam->group;
    struct tally tally = tally_of(CONDITION_LISTENING, group, exam->patience);
    if (shape_is_steady(shape_of(exam)))
        return NOTHING;
    if (tally.count == exam->live) {
        say_group(exam, NULL);
        g_string_append(exam->text, ", listening for connections");
        return conclude(exam, &tally, VERDICT_BOUNDED, NULL);
    }
    tally = tally_of(CONDITION_SERVING, group, exam->patience);
    if (tally.count == exam->live && tally.hung_up == 0) {
        say_group(exam, NULL);
        g_string_append(exam->text, ", accepted from clients that are still connected");
        return conclude(exam, &tally, VERDICT_BOUNDED, NULL);
    }
    tally = tally_of(CONDITION_IDLE_POOL, group, exam->patience);
    if (tally.count == exam->live) {
        say_group(exam, "to");
        say_share(exam, &tally);
        g_string_append(exam->text, " idle with no reply unread");
        if (tally.hung_up)
            g_string_append_printf(exam->text, ", %s closed by the peer",
                                   words_count(tally.hung_up).text);
        return conclude(exam, &tally, VERDICT_BOUNDED, "That is how a healthy pool rests.");
    }
    int64_t resting = tally.count;
    tally = tally_of(CONDITION_BUSY_POOL, group, exam->patience);
    if (tally.count != exam->live)
        return NOTHING;
    say_group(exam, "to");
    g_string_append_printf(exam->text, ", %s used in the last %s",
                           words_count(tally.count - resting).text,
                           words_duration(exam->patience.old_s).text);
    return conclude(exam, &tally, VERDICT_BOUNDED, NULL);
}

static struct tally tally_unread_for(double seconds, const struct examination *exam)
{
    struct patience patience = exam->patience;
    patience.unread_s = seconds;
    return tally_of(CONDITION_ABANDONED_REPLIES, exam->group, patience);
}

static struct diagnosis diagnose_sockets(struct examination *exam)
{
    const struct group_facts *group = exam->group;
    struct tally tally = tally_of(CONDITION_ABANDONED_REPLIES, group, exam->patience);
    if (tally.count >= SEVERAL || tally_unread_for(exam->patience.old_s, exam).count > 0) {
        say_group(exam, "to");
        say_share(exam, &tally);
        g_string_append(exam->text, " idle with unread replies");
        struct tally dropped = tally_unread_for(exam->patience.dropped_s, exam);
        bool sure = dropped.count - dropped.goodbyes >= SEVERAL;
        const char *doubt = dropped.count > 0
                                ? "Either a caller dropped the reply, or the peer spoke unasked."
                                : "Either their callers dropped the replies, or they were held up.";
        return conclude(exam, &tally, sure ? VERDICT_LEAK : VERDICT_SUSPECT,
                        sure ? "The peer answered, and the caller neither read the answer nor "
                               "closed the socket."
                             : doubt);
    }
    tally = tally_of(CONDITION_NEVER_CONNECTED, group, exam->patience);
    if (tally.count >= PILE_OF_COPIES) {
        say_group(exam, "to");
        say_share(exam, &tally);
        g_string_append(exam->text, " left open without a connection");
        return conclude(exam, &tally, VERDICT_LEAK,
                        "A socket whose connect fails, or that is reset, must still be closed.");
    }
    tally = tally_of(CONDITION_UNCLOSED, group, exam->patience);
    bool served = tally_of(CONDITION_SERVING, group, exam->patience).count > 0;
    if (tally.count >= (served ? 1 : SEVERAL)) {
        say_group(exam, served ? NULL : "to");
        say_share(exam, &tally);
        g_string_append_printf(exam->text, " closed by the peer and idle for %s or more",
                               words_duration(tally.least_quiet_s).text);
        return conclude(exam, &tally,
                        served && tally.count >= SEVERAL ? VERDICT_LEAK : VERDICT_SUSPECT,
                        "The program has not closed its end.");
    }
    // A lone connection that waits is usually a subscription or a long poll.
    tally = tally_of(CONDITION_SLOW_PEER, group, exam->patience);
    if (tally.count >= 2 && tally.count >= WAITING_SHARE * exam->live &&
        tally.mean_quiet_s >= exam->patience.wait_s) {
        say_group(exam, "to");
        say_share(exam, &tally);
        g_string_append_printf(exam->text, " waiting for a reply, for %s on average",
                               words_duration(tally.mean_quiet_s).text);
        if (group->polls)
            return conclude(exam, &tally, VERDICT_BOUNDED, "They look like long polls.");
        bool stuck = tally.mean_quiet_s >=
                     (tally.count >= SEVERAL ? exam->patience.stall_s : exam->patience.old_s);
        return conclude(
            exam, &tally, stuck ? VERDICT_SUSPECT : VERDICT_BOUNDED,
            "The peer is slow: its callers are held up, and no reply has been dropped.");
    }
    return diagnose_healthy_sockets(exam);
}

static struct diagnosis diagnose_left_open(struct examination *exam)
{
    struct tally tally = tally_of(CONDITION_LEFT_OPEN, exam->group, exam->patience);
    if (tally.count < LEFT_AT_EXIT || kind_traits[exam->group->kind].paged ||
        kind_traits[exam->group->kind].awaits_collector || shape_is_settled(shape_of(exam)))
        return NOTHING;
    if (tally.count == (int64_t)exam->group->handle_count)
        tally.count = exam->live;
    g_string_append(exam->text, "They were still held when the process exited");
    return conclude(exam, &tally, VERDICT_SUSPECT,
                    "Too little was seen to tell whether they would have gone on piling up.");
}

static bool were_kept_one_by_one(const struct examination *exam)
{
    const struct group_facts *group = exam->group;
    struct site_past site = {group->kind, group->history, group->history_count};
    struct growth growth = growth_measure(exam->timeline, &site);
    return growth.steps >= LEAST_EPISODES && growth.old_ever_released == 0;
}

// A cache keeps most of what it takes, or else evicts. A pool that has leaked up to its cap got
// most back at once, lost the rest for good a few at a time, and has stood still since.
static bool has_drained(const struct examination *exam)
{
    return exam->group->short_lived >= exam->live && were_kept_one_by_one(exam) &&
           level_s(exam) >= exam->patience.old_s;
}

static struct diagnosis diagnose_leases(struct examination *exam)
{
    struct tally dropped = tally_of(CONDITION_COLLECTED_OPEN, exam->group, exam->patience);
    if (dropped.count >= SEVERAL) {
        say_group(exam, "from");
        say_share(exam, &dropped);
        g_string_append(exam->text, " dropped while still open");
        // The rest of the old ones may just not have been collected yet.
        struct tally old = tally_of(CONDITION_STUCK_LEASES, exam->group, exam->patience);
        dropped.count = MAX(dropped.count, old.count);
        return conclude(exam, &dropped, VERDICT_LEAK,
                        "Nothing refers to them, so they can no longer be given back.");
    }
    bool is_dry = g_strcmp0(exam->group->handles->state, "dry") == 0;
    if (exam->group->reused || (exam->group->may_be_cache && !is_dry && !has_drained(exam)))
        return NOTHING;
    struct tally tally = tally_of(CONDITION_STUCK_LEASES, exam->group, exam->patience);
    uint32_t now = timeline_process(exam->timeline)->tick;
    struct series series = {exam->group->history, exam->group->history_count, now};
    // If old leases have come back lately, long ones are normal here.
    if (tally.count < SEVERAL)
        return diagnose_left_open(exam);
    if (series_stretch(&series, now / 2.0, now).old_released > 0)
        return NOTHING;
    say_group(exam, "from");
    say_share(exam, &tally);
    g_string_append_printf(exam->text, " held for %s or more",
                           words_duration(tally.least_quiet_s).text);
    if (is_dry && were_kept_one_by_one(exam))
        return conclude(exam, &tally, VERDICT_LEAK,
                        "They built up and never came back, and the pool has run dry.");
    return conclude(
        exam, &tally, VERDICT_SUSPECT,
        is_dry ? "The pool has run dry: their borrowers have either dropped them or are blocked."
               : "Their borrowers have either dropped them or are blocked.");
}

static struct diagnosis diagnose_threads(struct examination *exam)
{
    struct tally tally = tally_of(CONDITION_UNJOINED_THREADS, exam->group, exam->patience);
    if (tally.count == 0 || (tally.count < SEVERAL && tally.least_quiet_s < exam->patience.old_s))
        return NOTHING;
    say_group(exam, NULL);
    say_share(exam, &tally);
    g_string_append_printf(exam->text, " finished but never joined, and %s old or more",
                           words_duration(tally.least_quiet_s).text);
    // While the process runs, a join may yet come.
    bool sure = exam->patience.ended && tally.count >= SEVERAL;
    return conclude(exam, &tally, sure ? VERDICT_LEAK : VERDICT_SUSPECT,
                    "A thread keeps its stack until it is joined or detached.");
}

static struct diagnosis diagnose_collected(struct examination *exam)
{
    struct tally tally = tally_of(CONDITION_COLLECTED_OPEN, exam->group, exam->patience);
    if (tally.count == 0)
        return diagnose_left_open(exam);
    say_group(exam, NULL);
    say_share(exam, &tally);
    g_string_append(exam->text, " garbage-collected while still open");
    return conclude(exam, &tally, VERDICT_LEAK, "The program can no longer call close().");
}

struct diagnosis diagnose_group(const struct timeline *timeline, const struct group_facts *group)
{
    if (group->handle_count == 0)
        return NOTHING;
    g_autoptr(GString) text = g_string_new(NULL);
    struct examination exam = {timeline, group, patience_of(timeline),
                               MAX(group->live, (int64_t)group->handle_count), text};
    switch (kind_traits[group->kind].diagnoses) {
    case DIAGNOSE_SOCKETS:
        return diagnose_sockets(&exam);
    case DIAGNOSE_LEASES:
        return diagnose_leases(&exam);
    case DIAGNOSE_THREADS:
        return diagnose_threads(&exam);
    case DIAGNOSE_NOTHING:
        return NOTHING;
    default:
        return diagnose_collected(&exam);
    }
}
