#include "judge/explain.h"

#include "judge/parameters.h"
#include "text/words.h"

#include <math.h>

struct speech {
    const struct evidence *evidence;
    const struct growth *growth;
    const struct timeline *timeline;
    const struct kind_traits *kind;
    GStrvBuilder *sentences;
};

static void say(const struct speech *speech, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void say(const struct speech *speech, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add(speech->sentences, sentence);
}

static struct words holding(const struct speech *speech, struct amount amount)
{
    return amount.live ? words_holding(speech->evidence->kind, amount.live, amount.bytes)
                       : (struct words){"nothing"};
}

static struct words lasted(const struct speech *speech, double from_tick, double to_tick)
{
    return words_duration(timeline_seconds(speech->timeline, from_tick, to_tick));
}

static void say_shape(const struct speech *speech, enum reason reason)
{
    // Each follows the sentence on its floor, if that rose.
    static const char *const remarks[SHAPE_COUNT] = {
        [SHAPE_EMPTY] = "It holds nothing.",
        [SHAPE_TURNOVER] = "They come and go, with no steady rise in the least it holds.",
        [SHAPE_SLOWING] = "It grows ever more slowly, as a filling cache does.",
        [SHAPE_RISING] = "That is not steady or not long enough to tell.",
        [SHAPE_LOAD] = "That looks like rising load: more arrive, and they still leave as soon.",
        [SHAPE_LAST_PHASE] = "That may be just the last phase of the program's work.",
        [SHAPE_PAUSED] = "That may be just its loading. More work will tell.",
        [SHAPE_BACKLOG] = "They do leave, but more slowly than new ones come, as in a backlog.",
        [SHAPE_REBUILT] = "They are replaced, but their number only ever grows.",
        [SHAPE_GROWING_BLOCK] = "The growth is in their size, not in their number.",
    };
    const struct growth *growth = speech->growth;
    const struct process_facts *process = timeline_process(speech->timeline);
    struct words duration = lasted(speech, growth->from_tick, growth->to_tick);
    if (growth->shape == SHAPE_TOO_EARLY)
        say(speech, "Too early to tell: nothing is old until %s.",
            lasted(speech, 0, process->old_after_ticks).text);
    else if (growth->shape == SHAPE_STARTUP)
        say(speech, "Acquired at start-up, and level for %s since.", duration.text);
    else if (growth->shape == SHAPE_LEVELLED)
        say(speech, "It grew to %s and has been level for %s.", holding(speech, growth->held).text,
            duration.text);
    else if (growth->shape == SHAPE_DRIP)
        say(speech, "%s of its %s are released, but %s acquired evenly over %s never were.",
            speech->evidence->acquired > 2 * growth->held.live ? "Most" : "Some",
            speech->kind->plural, words_count(growth->gain.live).text, duration.text);
    else if (growth->gain.live > 0 || growth->gain.bytes > 0)
        say(speech, "The least it holds rose from %s to %s over %s.",
            holding(speech, growth->floor_from).text, holding(speech, growth->floor_to).text,
            duration.text);
    if (remarks[growth->shape] && reason != REASON_EVERY_WORKER)
        say(speech, "%s", remarks[growth->shape]);
    if (growth->shape == SHAPE_ACCUMULATING && !speech->evidence->estimated)
        say(speech, "%s released in old age%s.",
            growth->old_released ? words_counted(growth->old_released, "was", "were").text
                                 : "None was",
            growth->freed_at_exit ? " until shutdown" : "");
    if (!growth->freed_at_exit && growth->shape >= SHAPE_PAUSED && growth->shape != SHAPE_DRIP &&
        growth->to_tick + process->old_after_ticks < process->tick && !speech->evidence->exhausting)
        say(speech, "It stopped growing only when the process went idle.");
}

static void say_loss(const struct speech *speech, enum reason reason)
{
    const struct loss_facts *loss = &speech->evidence->loss;
    struct words blocks = words_counted(loss->lost.live, "block", "blocks");
    if (loss->lost_before > 0 && loss->lost_before < loss->lost.live)
        say(speech, "The last scan found no pointer to %s, up from %s at the scan before.",
            blocks.text, words_count(loss->lost_before).text);
    else
        say(speech, "The last scan found no pointer to %s.", blocks.text);
    if (reason == REASON_LOST_ONCE)
        say(speech, "Nothing shows that it keeps losing them.");
    else if (reason == REASON_MANY_LOST)
        say(speech, "They date from one moment, so a longer run must show whether it goes on.");
}

static const struct resource_traits *traits_of(const struct speech *speech, enum resource resource)
{
    bool is_memory =
        resource == RESOURCE_OBJECTS && timeline_process(speech->timeline)->objects_are_memory;
    return &resource_traits[is_memory ? RESOURCE_MEMORY : resource];
}

static void say_limit(const struct speech *speech)
{
    const struct evidence *evidence = speech->evidence;
    enum resource resource = evidence->resource;
    const struct supply *supply = &timeline_process(speech->timeline)->supplies[resource];
    struct words held = holding(speech, speech->growth->held);
    const struct resource_traits *traits = traits_of(speech, resource);
    if (traits->title)
        say(speech, "It had grown to %s when the %s was all but full.", held.text, traits->title);
    else if (!traits->counted)
        say(speech, "It had grown to %s when the process ran out of %s, using %s.", held.text,
            traits->name, words_bytes((double)supply->used).text);
    else
        say(speech, "It holds %s, and the process has used %s of its %s %s.", held.text,
            supply->exhausted ? "all" : words_count(supply->used).text,
            words_count(supply->limit).text, traits->name);
}

static void say_weight(const struct speech *speech, enum reason reason)
{
    const struct evidence *evidence = speech->evidence;
    bool apart = speech->kind->collected && !timeline_process(speech->timeline)->objects_are_memory;
    const char *what = apart ? "objects" : traits_of(speech, kind_weighed_in(evidence->kind))->name;
    if (!evidence->near_limit)
        say(speech, "That growth is %s of the %s of %s that the process %s%s.",
            words_percent(llround(evidence->gained_bytes), llround(evidence->holdings)).text,
            words_bytes(evidence->holdings).text, what,
            speech->growth->freed_at_exit ? "held" : "holds",
            evidence->beside_other_leaks ? " besides its other leaks" : "");
    else
        say(speech, "That growth has taken %.0f%% of the room under the process's limit.",
            100 * evidence->share);
    if (reason == REASON_EVERY_WORKER)
        say(speech, "Each worker grew until it was replaced, which hides the leak.");
    else if (evidence->kind == KIND_DELETED)
        say(speech, "A deleted file keeps its disk space until it is closed and unmapped.");
    else if (reason == REASON_WEIGHT && speech->growth->shape != SHAPE_BACKLOG)
        say(speech, "A job's working set, or a cache that has never evicted, looks the same.");
}

void judgement_explain(const struct judgement *judgement, const struct timeline *timeline,
                       GStrvBuilder *sentences)
{
    const struct evidence *evidence = &judgement->evidence;
    const struct growth *growth = &evidence->growth;
    const struct speech *speech =
        &(struct speech){evidence, growth, timeline, &kind_traits[evidence->kind], sentences};
    enum reason reason = judgement->reason;
    if (reason == REASON_RUNTIME_OWN)
        say(speech, "This is the runtime's own, and grows as it loads and compiles code, so it is "
                    "not counted as a leak.");
    else if (reason_is_loss(reason))
        say_loss(speech, reason);
    else if (reason == REASON_RAN_OUT || reason == REASON_CROWDING)
        say_limit(speech);
    else if (reason == REASON_HOARD)
        say(speech, "It holds %s copies of one %s, and none was ever released in old age.",
            words_count(evidence->pile.copies).text, speech->kind->singular);
    if (reason >= REASON_UNSETTLED || shape_is_steady(growth->shape) ||
        reason == REASON_EVERY_WORKER)
        say_shape(speech, reason);
    if (evidence->gained_bytes > 0 && (reason == REASON_WEIGHT || reason == REASON_EVERY_WORKER ||
                                       reason == REASON_UNCOLLECTED || reason == REASON_STEADY))
        say_weight(speech, reason);
    if (evidence->kind == KIND_ZOMBIE)
        say(speech, "A child that has ended keeps its process id until its parent reaps it.");
    if (evidence->pile.in_use && judgement->verdict >= VERDICT_GROWING && reason != REASON_STATE &&
        reason != REASON_STUCK)
        say(speech, "Most of the old ones are in use, as in a pool or under more clients.");
    if (evidence->provenance == CODE_COLLECTOR && judgement->verdict >= VERDICT_GROWING &&
        !reason_is_loss(reason))
        say(speech, "This is a garbage-collected runtime's memory, which may await a collection.");
    if (growth->freed_at_exit && !reason_is_loss(reason))
        say(speech, "It held %s until shutdown.", holding(speech, growth->held).text);
    if (evidence->uncollected && reason != REASON_RAN_OUT)
        say(speech, "Much of it may be garbage that awaits a collection of the old generation: "
                    "`tenure scan PID` settles that.");
    if (evidence->estimated && growth->held.live > 0)
        say(speech, "These figures are estimates from samples.");
}

double judgement_wait_s(const struct judgement *judgement, const struct timeline *timeline)
{
    enum { MOST_STEPS = 200 };
    const struct evidence *evidence = &judgement->evidence;
    const struct growth *growth = &evidence->growth;
    double seconds = timeline_seconds(timeline, growth->from_tick, growth->to_tick);
    if (evidence->provenance >= CODE_COLLECTOR || evidence->pile.in_use)
        return -1;
    if (!kind_traits[evidence->kind].sized)
        return seconds * MAX(evidence->pile_size / (double)MAX(growth->gain.live, 1) - 1, 0.5);
    double old_age_s = timeline_seconds(timeline, 0, timeline_process(timeline)->old_after_ticks);
    for (int step = 1; step <= MOST_STEPS && seconds > 0; step++) {
        // What it gains also adds to what the process holds.
        double times = pow(2, step / 8.0);
        double share = times * evidence->share / (1 + (times - 1) * evidence->share);
        if (evidence_weigh(share, times * seconds / old_age_s) >=
            (evidence->uncollected ? UNCOLLECTED_SHARE : WEIGHTY_SHARE))
            return (times - 1) * seconds;
    }
    return -1;
}
