#include "runtimes/jvm/collector.h"

#include "runtimes/jvm/heap.h"
#include "text/words.h"

#include <math.h>

static const double THRASHING_SHARE = 0.5;
enum {
    LEAST_FULL_COLLECTIONS = 3,
    LEAST_S_WITH_FULL = 3,
    LEAST_S = 30, // A job that builds a large table has briefer bursts of young collections.
    RECENT_S = 60,
};

// The time between two samples.
struct spell {
    const struct sample *from;
    const struct sample *to;
};

static double paused_s(const struct sample *sample)
{
    return java_counts_phases(sample) ? java_counter(sample, "Paused") : java_collecting_s(sample);
}

static double full_collections(const struct sample *sample)
{
    return java_counts_phases(sample) ? NAN : java_counter(sample, "FGC");
}

static double spell_paused_s(struct spell spell)
{
    return paused_s(spell.to) - paused_s(spell.from);
}

// A pause is counted when it ends, so a long one seems to fall within a single tick.
static double spell_s(struct spell spell)
{
    return fmax((double)(spell.to->observed_at - spell.from->observed_at) / 1e6,
                spell_paused_s(spell));
}

static double spell_full_collections(struct spell spell)
{
    return full_collections(spell.to) - full_collections(spell.from);
}

static bool is_back_to_back(struct spell spell)
{
    return spell_full_collections(spell) >= LEAST_FULL_COLLECTIONS &&
           !java_was_asked_to_collect(spell.to);
}

static bool is_thrashing(struct spell spell)
{
    return spell_s(spell) >= (is_back_to_back(spell) ? LEAST_S_WITH_FULL : LEAST_S);
}

// The last spell in which pauses took most of the time, for long enough. Empty if there is none.
static struct spell last_thrashing(const struct process *process)
{
    struct spell found = {0};
    const struct sample *from = NULL;
    double most = 0;
    for (guint i = 0; i < process->samples->len; i++) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        if (isnan(paused_s(sample)))
            continue;
        struct spell spell = {from ?: sample, sample};
        double excess = spell_paused_s(spell) - THRASHING_SHARE * spell_s(spell);
        if (excess <= 0) {
            from = sample;
            most = 0;
        } else if (excess > most) {
            most = excess;
            found = is_thrashing(spell) ? spell : found;
        }
    }
    return found;
}

static double seconds_since(const struct process *process, const struct sample *sample)
{
    return (double)(process->observed_at - sample->observed_at) / 1e6;
}

static void say_thrashing(GString *text, const struct process *process, struct spell spell)
{
    g_string_append_printf(text, "It spent %.0f%% of its time collecting garbage for %s",
                           100 * spell_paused_s(spell) / spell_s(spell),
                           words_duration(spell_s(spell)).text);
    if (is_back_to_back(spell))
        g_string_append_printf(text, ", in %s full collections back to back",
                               words_count((int64_t)spell_full_collections(spell)).text);
    if (seconds_since(process, spell.to) > RECENT_S)
        g_string_append_printf(text, ", until %s", words_time(spell.to->observed_at).text);
    g_string_append_c(text, '.');
}

static double errors(const struct process *process)
{
    const struct sample *last = java_last_counters(process);
    return last ? fmax(java_counter(last, "OOM"), 0) : NAN;
}

static const char *error_kind(const struct process *process)
{
    const struct sample *last = java_last_counters(process);
    return last ? java_cause(last, "OOM_kind") : NULL;
}

char *java_distress(const struct process *process)
{
    GString *text = g_string_new(NULL);
    if (error_kind(process))
        g_string_printf(text, "It %s OutOfMemoryError (%s).",
                        errors(process) > 1 ? "repeatedly hit" : "hit", error_kind(process));
    struct spell spell = last_thrashing(process);
    if (spell.to) {
        g_string_append(text, text->len ? " " : "");
        say_thrashing(text, process, spell);
    }
    return g_string_free(text, text->len == 0);
}

static double total_paused_s(const struct process *process)
{
    const struct sample *last = java_last_counters(process);
    return last ? paused_s(last) : NAN;
}

static double total_full_collections(const struct process *process)
{
    const struct sample *last = java_last_counters(process);
    return last ? full_collections(last) : NAN;
}

static double recent_share(const struct process *process)
{
    struct spell spell = {.to = java_last_counters(process)};
    for (guint i = process->samples->len; i-- > 0;) {
        const struct sample *sample = &g_array_index(process->samples, struct sample, i);
        if (sample->counters)
            spell.from = sample;
        if (seconds_since(process, sample) >= RECENT_S)
            break;
    }
    return spell.from && spell.from != spell.to ? spell_paused_s(spell) / spell_s(spell) : NAN;
}

bool java_thrashes(const struct process *process)
{
    struct spell spell = last_thrashing(process);
    return spell.to && seconds_since(process, spell.to) <= RECENT_S;
}

static double thrashes(const struct process *process)
{
    return isnan(total_paused_s(process)) ? NAN : (double)java_thrashes(process);
}

const struct runtime_metric java_metrics[] = {
    {"gc_pause_seconds_total", "Time for which the collector has paused the JVM.", total_paused_s},
    {"gc_time_ratio", "The share of the last minute that it did so.", recent_share,
     .gauge = "time in GC"},
    {"gc_full_collections_total", "Full collections. Absent under Shenandoah.",
     total_full_collections},
    {"gc_thrashing", "1 if it has done little but collect within the last minute.", thrashes},
    {"out_of_memory_errors_total", "OutOfMemoryErrors, labelled with the kind of the first.",
     errors, .label = "error", .label_value = error_kind, .outlasts_process = true},
    {0},
};
