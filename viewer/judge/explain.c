// The evidence for a verdict, in sentences.
#include "judge/verdict.h"

#include "text/words.h"

static void say(GPtrArray *sentences, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void say(GPtrArray *sentences, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(sentences, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void say_floor(GPtrArray *sentences, const struct judgement *judgement, enum kind kind,
                      const char *duration)
{
    say(sentences, "The least it holds rose from %s to %s over %s.",
        judgement->floor_from
            ? words_holding(kind, judgement->floor_from, judgement->floor_bytes_from).text
            : "nothing",
        words_holding(kind, judgement->floor_to, judgement->floor_bytes_to).text, duration);
}

static void say_pattern(GPtrArray *sentences, const struct judgement *judgement,
                        const struct timeline *timeline, const struct site_facts *site)
{
    const struct process_facts *process = timeline_process(timeline);
    const struct kind_traits *traits = &kind_traits[site->kind];
    struct words lasted =
        words_duration(timeline_seconds(timeline, judgement->from_tick, judgement->to_tick));
    struct words held = words_holding(site->kind, judgement->held, judgement->held_bytes);
    switch (judgement->pattern) {
    case PATTERN_EMPTY:
    case PATTERN_COUNT:
        say(sentences, "It holds nothing.");
        break;
    case PATTERN_TOO_EARLY:
        say(sentences, "Too early to tell: nothing is old until %s.",
            words_duration(timeline_seconds(timeline, 0, process->old_after_ticks)).text);
        break;
    case PATTERN_STARTUP:
        say(sentences, "Acquired at start-up, and level for %s since.", lasted.text);
        break;
    case PATTERN_LEVELLED:
        say(sentences, "It grew to %s and has been level for %s.", held.text, lasted.text);
        break;
    case PATTERN_TURNOVER:
        say(sentences, "Its %s come and go, with no steady rise in the least it holds.",
            traits->plural);
        break;
    case PATTERN_SLOWING:
        say(sentences, "It grows ever more slowly, as a filling cache does.");
        say_floor(sentences, judgement, site->kind, lasted.text);
        break;
    case PATTERN_RISING:
        say(sentences, "It has grown lately, but not steadily or long enough to tell.");
        break;
    case PATTERN_EXHAUSTED:
        if (site->kind == KIND_OBJECT && process->java_heap_exhausted)
            say(sentences, "It had grown to %s when the Java heap was all but full.", held.text);
        else if (traits->sized)
            say(sentences, "It had grown to %s when the process ran out of memory, using %s.",
                held.text, words_bytes((double)process->memory_exhausted).text);
        else
            say(sentences,
                "It holds %s, mostly old, and the process has used all %s of its descriptors.",
                held.text, words_count(process->descriptors_exhausted).text);
        break;
    case PATTERN_LAST_PHASE:
        say_floor(sentences, judgement, site->kind, lasted.text);
        say(sentences, "That may be just the last phase of the program's work.");
        break;
    case PATTERN_PAUSED:
        say_floor(sentences, judgement, site->kind, lasted.text);
        say(sentences, "The process has been idle for %s since. More load will tell.",
            words_duration(timeline_seconds(timeline, judgement->to_tick, process->tick)).text);
        break;
    case PATTERN_LOAD:
        say_floor(sentences, judgement, site->kind, lasted.text);
        say(sentences, "That looks like rising load: more arrive, and they still leave as soon.");
        break;
    case PATTERN_ACCUMULATING:
        say_floor(sentences, judgement, site->kind, lasted.text);
        break;
    case PATTERN_HIDDEN:
        say(sentences, "Most of its %s are released, but %s acquired evenly over %s never were.",
            traits->plural, words_count(judgement->survivors).text, lasted.text);
        break;
    case PATTERN_BACKLOG:
        say_floor(sentences, judgement, site->kind, lasted.text);
        say(sentences, "Its %s do leave, but more slowly than new ones come, as in a backlog.",
            traits->plural);
        break;
    case PATTERN_REBUILT:
        say_floor(sentences, judgement, site->kind, lasted.text);
        say(sentences, "Its %s are replaced, but their number only ever grows.", traits->plural);
        break;
    case PATTERN_GROWING_BLOCK:
        say_floor(sentences, judgement, site->kind, lasted.text);
        say(sentences, "The growth is in the size of its %s, not in their number.", traits->plural);
        break;
    case PATTERN_UNREACHABLE:
        say(sentences, "The last scan found no pointer to %s.",
            words_counted(site->lost, traits->singular, traits->plural).text);
        if (judgement->growth_bytes_per_hour > 0)
            say_floor(sentences, judgement, site->kind, lasted.text);
        break;
    }
}

static void say_generations(GPtrArray *sentences, const struct judgement *judgement)
{
    g_autofree char *released =
        judgement->old_released
            ? g_strdup_printf("%s left in old age", words_count(judgement->old_released).text)
            : g_strdup("none left in old age");
    if (judgement->freed_at_exit)
        say(sentences, "Until shutdown, %s.", released);
    else
        say(sentences, "Survivors span %s, and %s.",
            words_counted(judgement->generations, "generation", "generations").text, released);
}

char **judgement_explain(const struct judgement *judgement, const struct timeline *timeline,
                         const struct site_facts *site)
{
    const struct process_facts *process = timeline_process(timeline);
    GPtrArray *sentences = g_ptr_array_new();
    say_pattern(sentences, judgement, timeline, site);
    bool grew = judgement->verdict == VERDICT_LEAK && judgement->pattern != PATTERN_UNREACHABLE;
    if (grew && judgement->pattern < PATTERN_REBUILT)
        say_generations(sentences, judgement);
    if (judgement->freed_at_exit)
        say(sentences, "It held %s until shutdown.",
            words_holding(site->kind, judgement->held, judgement->held_bytes).text);
    else if (grew && judgement->pattern != PATTERN_HIDDEN && judgement->to_tick < process->tick)
        say(sentences, "It stopped growing only when the process %s.",
            process->descriptors_exhausted && !kind_traits[site->kind].sized
                ? "ran out of descriptors"
                : "went idle");
    if (judgement->pattern == PATTERN_ACCUMULATING && !judgement->old_released &&
        site->kind != KIND_THREAD && site->kind != KIND_RESULT && !site->lost)
        say(sentences, "A cache that has never evicted looks the same until it levels off.");
    if (judgement->may_be_garbage)
        say(sentences, "Much of it may be garbage that awaits a collection of the old generation: "
                       "`jcmd PID GC.run` settles that.");
    if (site->estimated && judgement->held > 0)
        say(sentences, "These figures are estimates from samples.");
    g_ptr_array_add(sentences, NULL);
    return (char **)g_ptr_array_free(sentences, false);
}
