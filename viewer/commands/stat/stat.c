#include "cli/command.h"
#include "cli/output.h"
#include "commands/stat/columns.h"
#include "commands/stat/follower.h"
#include "model/runtime.h"
#include "support/units.h"

#include <string.h>

// How soon the end of a process, or its first sample, is noticed.
enum { POLL_US = 200 * G_TIME_SPAN_MILLISECOND };

static struct {
    const struct stat_set *set;
    gboolean with_time;
    gboolean list_sets;
    gboolean native;
    int header_every;
    char *limit;
} given;

struct table {
    int64_t interval_us; // Zero if none was given.
    int64_t count;
    int64_t memory_limit; // Zero for the process's own.
    int64_t rows;
    int64_t last_process; // What the last row showed.
    struct sample last_sample;
    struct feeders *feeders;
};

static gboolean choose_set(const char *spelling, const char *value G_GNUC_UNUSED,
                           void *data G_GNUC_UNUSED, GError **error)
{
    const struct stat_set *set = stat_sets;
    while (strcmp(set->name, spelling + strlen("--")) != 0)
        set++;
    if (given.set && given.set != set)
        return fail_with(error, "give only one of -%s and -%s", given.set->name, set->name);
    given.set = set;
    return true;
}

static const GOptionEntry *stat_options(void)
{
    static const GOptionEntry others[] = {
        {"options", 0, 0, G_OPTION_ARG_NONE, &given.list_sets, "List the option sets"},
        {"timestamp", 't', 0, G_OPTION_ARG_NONE, &given.with_time,
         "Start each row with the seconds since the process started"},
        {"header", 'h', 0, G_OPTION_ARG_INT, &given.header_every,
         "Repeat the header every N rows, as in -h10", "N"},
        {"native", 0, 0, G_OPTION_ARG_NONE, &given.native,
         "For a JVM, show tenure's figures for the native heap and not HotSpot's"},
        {"limit", 0, 0, G_OPTION_ARG_STRING, &given.limit,
         "Take percentages of SIZE, such as 2g, and not of the process's memory limit", "SIZE"},
    };
    static GArray *options;
    if (!options) {
        options = g_array_new(true, true, sizeof(GOptionEntry));
        for (const struct stat_set *set = stat_sets; set->name; set++) {
            GOptionEntry entry = {
                set->name,  0,           G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK,
                choose_set, set->summary};
            g_array_append_val(options, entry);
        }
        g_array_append_vals(options, others, G_N_ELEMENTS(others));
        for (const GOptionEntry *shared = selection_process_options(); shared->long_name; shared++)
            g_array_append_vals(options, shared, 1);
    }
    return &g_array_index(options, GOptionEntry, 0);
}

// jstat writes long options with one dash, and joins -h to its number.
static char **translate_jstat(char **words)
{
    char **result = g_strdupv(words);
    for (char **word = result; *word && strcmp(*word, "--") != 0; word++) {
        g_autofree char *typed = *word;
        if (g_str_has_prefix(typed, "-h") && g_ascii_isdigit(typed[2]))
            *word = g_strconcat("--header=", typed + 2, NULL);
        else if (strcmp(typed, "-?") == 0 || (strcmp(typed, "-h") == 0 && !word[1]))
            *word = g_strdup("--help");
        else if (typed[0] == '-' && g_ascii_isalpha(typed[1]) && typed[2])
            *word = g_strconcat("-", typed, NULL);
        else
            *word = g_steal_pointer(&typed);
    }
    return result;
}

// A bare number is a pid, so only an interval with a unit can come first.
static bool is_target(const char *word)
{
    int64_t unused = 0;
    return !word[strspn(word, "0123456789")] || g_file_test(word, G_FILE_TEST_EXISTS) ||
           !parse_duration(word, 1, &unused, NULL);
}

static bool parse_table(struct table *table, char **arguments, GError **error)
{
    guint count = g_strv_length(arguments);
    if (count > 2)
        return fail_with(error, "'%s' is one argument too many; give [TARGET] [INTERVAL [COUNT]]",
                         arguments[2]);
    if (given.header_every < 0)
        return fail_with(error, "-h needs a number of rows that is not negative");
    if (given.limit && !parse_size(given.limit, &table->memory_limit, error))
        return false;
    if (given.limit && !table->memory_limit)
        return fail_with(error, "--limit must be more than zero");
    if (count > 0 &&
        !parse_duration(arguments[0], G_TIME_SPAN_MILLISECOND, &table->interval_us, error))
        return false;
    if (count > 0 && !table->interval_us)
        return fail_with(error, "the interval must be more than zero, such as 1000 or 1s");
    if (count > 1 && !g_ascii_string_to_signed(arguments[1], 10, 1, INT64_MAX, &table->count, NULL))
        return fail_with(error, "'%s' is not a count; give a number of rows", arguments[1]);
    return true;
}

static const struct sample *sample_at(const struct process *process, guint index)
{
    return &g_array_index(process->samples, struct sample, index);
}

static bool is_new(const struct table *table, const struct process *process, guint index)
{
    return table->last_process != process->id ||
           table->last_sample.tick != sample_at(process, index)->tick;
}

// Of the sites that led in some sample since the earlier row, the one that added most in them.
static const char *cause_of(const struct stat_row *row, const GArray *feeders)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    const char *cause = NULL;
    int64_t most = 0;
    for (guint i = 0; feeders && i < feeders->len; i++) {
        const struct feeder *feeder = &g_array_index(feeders, struct feeder, i);
        if (feeder->tick > row->sample->tick ||
            (row->earlier && feeder->tick <= row->earlier->tick))
            continue;
        int64_t *sum = g_hash_table_lookup(sums, feeder->location);
        if (!sum)
            g_hash_table_insert(sums, feeder->location, sum = g_new0(int64_t, 1));
        *sum += feeder->bytes;
        if (*sum > most) {
            most = *sum;
            cause = feeder->location;
        }
    }
    return cause;
}

static void print_row(struct table *table, const struct process *process, guint index)
{
    const struct limit *memory = process_limit(process, RESOURCE_MEMORY);
    struct stat_row row = {process, sample_at(process, index), NULL, table->memory_limit};
    if (!row.memory_limit)
        row.memory_limit = memory ? memory->maximum : UNKNOWN;
    if (table->last_process == process->id && is_new(table, process, index))
        row.earlier = &table->last_sample;
    else if (index > 0)
        row.earlier = sample_at(process, index - 1);
    row.cause = cause_of(&row, table->feeders->list);

    if (given.header_every && table->rows && table->rows % given.header_every == 0)
        stat_print_header(given.set, given.with_time);
    stat_print_row(given.set, given.with_time, &row);
    table->rows++;
    table->last_process = process->id;
    table->last_sample = *row.sample;
}

static bool load(const struct table *table, struct process *process, GError **error)
{
    return process_load_samples(process, error) &&
           (!given.set->with_cause ||
            feeders_update(table->feeders, process, table->last_sample.tick, error));
}

// A row for each interval of recorded time, and one for the end.
static bool replay(struct table *table, struct process *process, GError **error)
{
    if (!load(table, process, error))
        return false;
    int64_t due_at = 0;
    for (guint i = 0; i < process->samples->len && table->rows < table->count; i++) {
        if (given.set->of_counters && !sample_at(process, i)->counters)
            continue;
        // Half a tick of slack, or jitter would drop every other row at the tick's own interval.
        int64_t at = sample_at(process, i)->observed_at;
        int64_t slack = MIN(process->tick_us, table->interval_us) / 2;
        if (table->interval_us && at + slack < due_at && i + 1 < process->samples->len)
            continue;
        print_row(table, process, i);
        due_at = (at - due_at < table->interval_us ? due_at : at) + table->interval_us;
    }
    return true;
}

// Prints nothing before the first sample, nor the last one of an ended process twice.
static bool print_latest(struct table *table, struct process *process, GError **error)
{
    if (!load(table, process, error))
        return false;
    guint count = process->samples->len;
    if (count && (process->state == PROCESS_RUNNING || is_new(table, process, count - 1)))
        print_row(table, process, count - 1);
    return cli_flush(error);
}

static bool watch(struct table *table, struct follower *follower, GError **error)
{
    for (int64_t due = 0;;) {
        bool changed = false;
        if (!model_refresh(follower->model, &changed, error) || !follower_follow(follower, error))
            return false;
        if (follower->process->state != PROCESS_RUNNING)
            return print_latest(table, follower->process, error);
        int64_t now = g_get_monotonic_time();
        if (now >= due) {
            if (!print_latest(table, follower->process, error))
                return false;
            if (table->rows == table->count)
                return true;
            int64_t step = table->rows ? table->interval_us : POLL_US / 4;
            due = (now - due < step ? due : now) + step;
        }
        g_usleep(CLAMP(due - g_get_monotonic_time(), 0, POLL_US));
    }
}

static int run_stat(char **arguments, GError **error)
{
    const struct stat_set *set = stat_sets;
    for (; set->name; set++)
        if (given.list_sets)
            printf("-%s\n", set->name);
    if (given.list_sets)
        return 0;
    given.set = given.set ? given.set : set;

    g_auto(Feeders) feeders = {0};
    struct table table = {.count = INT64_MAX, .last_process = UNKNOWN, .feeders = &feeders};
    g_auto(Follower) follower = {0};
    const char *target = *arguments && is_target(*arguments) ? *arguments++ : NULL;
    if (!parse_table(&table, arguments, error) || !follower_open(&follower, target, error))
        return EXIT_TROUBLE;
    if (!process_load_samples(follower.process, error))
        return EXIT_TROUBLE;
    for (const struct runtime *const *runtime = runtimes; *runtime && !given.native; runtime++)
        if ((*runtime)->stat_set)
            given.set = (*runtime)->stat_set(follower.process, given.set);
    if (!given.set->groups)
        return cli_fail(error, "-%s needs a JVM's counters, and process %d shows none",
                        given.set->name, follower.process->pid);
    stat_print_header(given.set, given.with_time);
    bool live = follower.process->state == PROCESS_RUNNING;
    if (live && !table.interval_us)
        table.count = 1;
    bool shown = live ? watch(&table, &follower, error) : replay(&table, follower.process, error);
    if (shown && follower.process->state == PROCESS_UNKNOWN)
        cli_say("the recorder was killed, so the rows stop before the process did");
    return shown && model_check(follower.model, error) ? 0 : EXIT_TROUBLE;
}

COMMAND(stat, .order = 30, .arguments = "[TARGET] [INTERVAL [COUNT]]",
        .summary = "Print a row of generations and handles per interval, like jstat",
        .description =
            "A running process gives one row, or with INTERVAL (milliseconds, or a number "
            "with ms or s) a row each interval until it ends or COUNT rows are printed. A "
            "finished one has its history replayed.\n\n"
            "EU, SU and OU are the KB of heap in eden (under one tick old), survivor and old. "
            "ALLOC and PROMO are the KB a second allocated and growing old. FGC and FGCT count "
            "reachability scans and their seconds. What is unknown is a dash.\n\n"
            "For a JVM, -gc, -gcutil and -gccause print HotSpot's own figures, as jstat does.",
        .more_options = stat_options, .translate = translate_jstat, .single_dash = true,
        .run = run_stat);
