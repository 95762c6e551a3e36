// Episodes in which a peer kept a process waiting: which are findings, and what piled up behind
// them.
#include "model/private.h"

#include "judge/parameters.h"
#include "support/regex.h"
#include "text/words.h"

#include <string.h>

// A row of table `stall`, which describes the fields.
struct stall {
    char *peer;
    struct site *site;
    uint32_t first_tick;
    uint32_t tick;
    int64_t started_at;
    int64_t seen_at;
    bool ended;
    int64_t silent_us;
    int64_t longest_us;
    int64_t requests;
    int64_t sockets;
    int64_t threads;
    int64_t stack;
    int64_t first_waits;
    bool is_poll;
    int earlier; // Lesser episodes with the same peer.
    struct amount piled[KIND_COUNT];
};

static void stall_clear(void *item)
{
    g_free(((struct stall *)item)->peer);
}

static double seconds(int64_t microseconds)
{
    return (double)microseconds / 1e6;
}

// At an earlier moment, an episode is cut short there. Its counts are still those of its worst.
static void rewind_stall(struct stall *stall, const struct process *process)
{
    if (stall->tick <= process->tick)
        return;
    stall->tick = process->tick;
    stall->seen_at = process->observed_at;
    stall->ended = false;
    stall->silent_us = MIN(stall->silent_us, stall->seen_at - stall->started_at);
    stall->longest_us = MIN(stall->longest_us, stall->seen_at - stall->started_at);
}

static void keep_gravest(GArray *stalls, struct stall *stall)
{
    for (guint i = 0; i < stalls->len; i++) {
        struct stall *known = &g_array_index(stalls, struct stall, i);
        if (g_str_equal(known->peer, stall->peer) && known->is_poll == stall->is_poll) {
            known->earlier++;
            stall_clear(stall);
            return;
        }
    }
    g_array_append_val(stalls, *stall);
}

// Such a call is answered at once while its queue is busy, so its past cannot tell.
static bool asks_to_wait(const struct process *process, int64_t stack_row)
{
    static const char names[] =
        "(?i)long_?poll|b[lr]pop|blm(ove|pop)|bzm?pop|xreadgroup|\\.xread$|(^|\\.|::)watch$";
    g_autofree struct stack *stack =
        stack_row == UNKNOWN ? NULL : stack_read(process, stack_row, WHOLE_STACK);
    for (size_t i = 0; stack && i < MIN(stack->depth, stack->blamed + 2); i++)
        if (regex_matches(names, stack->frames[i]->function ?: ""))
            return true;
    return false;
}

void stalls_read(struct process *process, struct recording *recording)
{
    GArray *stalls = process->private->stalls =
        array_new_clearing(sizeof(struct stall), stall_clear);
    sqlite3_stmt *row = sql_query(
        recording,
        "SELECT peer, site, first_tick, tick, started_at, seen_at, ended, silent_us, longest_us, "
        "requests, sockets, threads, stack, first_waits, is_usual, was_prompt FROM stall WHERE "
        "process = ?1 "
        "ORDER BY ended AND tick <= ?2, seen_at - started_at DESC",
        sql_int(process->id), sql_int(process->tick));
    while (sql_next(recording, row)) {
        struct stall stall = {
            .peer = column_copy(row, 0, ""),
            .site = process_site(process, sqlite3_column_int64(row, 1)),
            .first_tick = (uint32_t)column_count(row, 2),
            .tick = (uint32_t)column_count(row, 3),
            .started_at = column_count(row, 4),
            .seen_at = column_count(row, 5),
            .ended = sqlite3_column_int(row, 6),
            .silent_us = column_count(row, 7),
            .longest_us = column_count(row, 8),
            .requests = column_count(row, 9),
            .sockets = column_count(row, 10),
            .threads = column_count(row, 11),
            .stack = column_figure(row, 12),
            .first_waits = column_count(row, 13),
        };
        rewind_stall(&stall, process);
        stall.is_poll = sqlite3_column_int(row, 14) || asks_to_wait(process, stall.stack);
        bool lasted =
            seconds(stall.seen_at - stall.started_at) >= (stall.ended ? PAST_STALL_S : STALL_S);
        if (stall.site && (stall.is_poll || (lasted && sqlite3_column_int(row, 15))))
            keep_gravest(stalls, &stall);
        else
            stall_clear(&stall);
    }
}

// A request may have a host's name where its socket has an address.
static bool is_with(const struct stall *stall, const char *label)
{
    const char *port = strrchr(stall->peer, ':');
    g_autofree char *address = g_ascii_isalpha(*stall->peer) && port
                                   ? g_strdup(port)
                                   : g_strconcat(" ", stall->peer, NULL);
    return label && g_str_has_suffix(label, address);
}

// Episodes that go on come first.
bool stalls_are_polls(const struct process *process, const char *label)
{
    const GArray *stalls = process->private->stalls;
    for (guint i = 0; i < stalls->len; i++)
        if (is_with(&g_array_index(stalls, struct stall, i), label))
            return g_array_index(stalls, struct stall, i).is_poll;
    return false;
}

static int64_t level_at(const struct site_past *past, double tick)
{
    struct series series = {past->history, past->history_count, 0, kind_traits[past->kind].sized};
    int64_t level = 0;
    for (size_t i = 0; i < series.count && series.rows[i].tick <= tick; i++)
        level = series_level(&series, i).last;
    return level;
}

// Most of it came during the episode, and far faster than just before.
static bool piled_up_in(const struct stall *stall, const struct site_past *past, uint32_t now)
{
    double before = MAX(1, MIN(stall->first_tick / 2.0, stall->tick - stall->first_tick));
    double start = (double)level_at(past, stall->first_tick);
    double pace_before = (start - (double)level_at(past, stall->first_tick - before)) / before;
    double gained = (double)level_at(past, MIN(stall->tick + RISING_TICKS, now)) - start;
    return gained > 0 && gained >= STALL_SHARE * (double)level_at(past, now) &&
           gained / MAX(1, stall->tick - stall->first_tick) > STALL_PACE * pace_before;
}

bool stalls_explain(struct process *process, const struct cause *cause)
{
    const GArray *stalls = process->private->stalls;
    const struct judgement *judgement = &cause->judgement;
    if (stalls->len == 0 || judgement->verdict < VERDICT_GROWING ||
        reason_is_loss(judgement->reason))
        return false;
    g_auto(SiteSum) sum = sites_sum((struct site **)cause->sites->pdata, cause->sites->len);
    const struct diagnosis *diagnosis = sum.facts.diagnosis;
    for (guint i = 0; i < stalls->len; i++) {
        struct stall *stall = &g_array_index(stalls, struct stall, i);
        // What a timeout's error path drops is a leak in its own right.
        bool proven = judgement->reason == REASON_STATE &&
                      (stall->ended || !diagnosis || diagnosis->condition != CONDITION_UNCLOSED);
        if (proven || stall->is_poll || stall->site->hidden ||
            seconds(process->observed_at - stall->seen_at) > STALL_AFTERMATH_S ||
            !piled_up_in(stall, &sum.facts.past, process->tick))
            continue;
        stall->piled[sum.facts.past.kind].live += cause->growth.held.live;
        stall->piled[sum.facts.past.kind].bytes += cause->growth.held.bytes;
        return true;
    }
    return false;
}

static bool is_silence(const struct stall *stall)
{
    return 2 * stall->silent_us > stall->seen_at - stall->started_at;
}

// "no reply from 10.0.0.2:8983 for 22 s; 108 threads wait at Shards.take (Shards.java:40)"
static char *summarise(const struct stall *stall, const struct frame *place, bool past)
{
    GString *text = g_string_new(NULL);
    if (is_silence(stall))
        g_string_printf(text, "no reply from %s for %s", stall->peer,
                        words_duration(seconds(stall->silent_us)).text);
    else
        g_string_printf(text, "slow replies from %s for %s, taking up to %s", stall->peer,
                        words_duration(seconds(stall->seen_at - stall->started_at)).text,
                        words_duration(seconds(stall->longest_us)).text);
    bool threads = stall->threads > 0 && place;
    int64_t count = threads ? stall->threads : stall->requests ?: stall->sockets;
    struct words waiting = threads           ? words_counted(count, "thread", "threads")
                           : stall->requests ? words_counted(count, "request", "requests")
                                             : words_counted(count, "socket", "sockets");
    g_autofree char *location = threads ? frame_location(place) : NULL;
    g_string_append_printf(text, "; %s wait%s%s%s", waiting.text,
                           past         ? "ed"
                           : count == 1 ? "s"
                                        : "",
                           threads ? " at " : "", location ?: "");
    return g_string_free(text, false);
}

static void note_piles(const struct stall *stall, GStrvBuilder *evidence)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
        if (stall->piled[kind].live > 0)
            g_string_append_printf(
                list, "%s%s", list->len ? ", " : "",
                words_holding(kind, stall->piled[kind].live, stall->piled[kind].bytes).text);
    if (list->len)
        say(evidence,
            g_strdup_printf("What piled up behind it is not counted as a leak: %s.", list->str));
}

static char **evidence_of(const struct stall *stall, const struct process *process, char **more)
{
    g_autoptr(GStrvBuilder) evidence = g_strv_builder_new();
    say(evidence,
        g_strdup_printf(
            "It began %s after the process started%s%s. Before that, the peer "
            "answered promptly.",
            words_duration(seconds(stall->started_at - process->started_at)).text,
            stall->ended ? ", and is over: it lasted " : "",
            stall->ended ? words_duration(seconds(stall->seen_at - stall->started_at)).text : ""));
    if (stall->requests > 0 && stall->sockets > 0)
        say(evidence, g_strdup_printf("Up to %s went unanswered, on %s.",
                                      words_counted(stall->requests, "request", "requests").text,
                                      words_counted(stall->sockets, "socket", "sockets").text));
    if (stall->earlier > 0)
        say(evidence,
            g_strdup_printf("The same peer held it up %s.",
                            words_counted(stall->earlier, "other time", "other times").text));
    if (!stall->ended && MAX(stall->requests, stall->sockets) == stall->first_waits &&
        stall->first_waits >= SEVERAL)
        g_strv_builder_add(evidence, "No more have joined them, so long polls of a queue that has "
                                     "just run empty would look the same.");
    note_piles(stall, evidence);
    if (more)
        g_strv_builder_addv(evidence, (const char **)more);
    else
        g_strv_builder_add(evidence, "Look at the peer, and at the timeout of this call.");
    return g_strv_builder_end(evidence);
}

// The states of a pool's sockets may already have made one.
static struct finding_part *part_for(struct process *process, const struct stall *stall)
{
    GPtrArray *parts = process->private->parts;
    for (guint i = 0; i < parts->len; i++) {
        struct finding_part *part = parts->pdata[i];
        if (part->condition == CONDITION_SLOW_PEER && !part->summary && is_with(stall, part->peer))
            return part;
    }
    struct finding_part *part = g_new(struct finding_part, 1);
    *part = (struct finding_part){
        .process = process,
        .sites = g_ptr_array_new(),
        .pieces = g_array_new(false, false, sizeof(struct piece)),
        .verdict = VERDICT_SUSPECT,
        .reason = REASON_STUCK,
        .pattern = stall->site->pattern,
        .condition = CONDITION_SLOW_PEER,
        .wait_s = UNKNOWN,
        .figures = {stall->requests ?: stall->sockets, .lost = UNKNOWN, .lost_bytes = UNKNOWN},
        .peer = g_strdup(stall->peer),
        .stack = site_stack(stall->site),
        .line_free_id = id_mix_text(0, stall->peer),
        .labels = label_counts_new(),
    };
    g_ptr_array_add(part->sites, stall->site);
    g_ptr_array_add(parts, part);
    if (!stall->site->part && !stall->ended) {
        stall->site->verdict = part->verdict;
        stall->site->reason = part->reason;
    }
    stall->site->part = stall->site->part ?: part;
    return part;
}

// A thread that has gone back to its pool has a shallow stack, with no frame of the program's.
static bool is_idle(const struct stack *stack)
{
    enum { SHALLOW = 16 };
    return stack->depth == 0 ||
           (stack->depth < SHALLOW && stack_blamed(stack)->role != FRAME_PROGRAM);
}

void stalls_conclude(struct process *process)
{
    for (guint i = 0; i < process->private->stalls->len; i++) {
        const struct stall *stall = &g_array_index(process->private->stalls, struct stall, i);
        if (stall->is_poll || stall->site->hidden)
            continue;
        struct finding_part *part = part_for(process, stall);
        g_autofree struct stack *stack =
            stall->stack == UNKNOWN ? NULL : stack_read(process, stall->stack, WHOLE_STACK);
        const struct frame *place = stack && !is_idle(stack) ? stack_blamed(stack) : NULL;
        if (place && !part->last_use) {
            g_free(part->stack);
            part->stack = g_steal_pointer(&stack);
        }
        place = part->last_use ? stack_blamed(part->stack) : place;
        part->summary = summarise(stall, place, stall->ended || process->state != PROCESS_RUNNING);
        part->is_over = stall->ended;
        g_auto(GStrv) before = part->evidence;
        part->evidence = evidence_of(stall, process, before);
    }
    g_clear_pointer(&process->private->stalls, g_array_unref);
}
