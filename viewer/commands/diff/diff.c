#include "cli/command.h"
#include "cli/output.h"
#include "commands/diff/print.h"
#include "support/error.h"
#include "text/words.h"

static struct {
    char **targets[SIDE_COUNT];
    char *moments[SIDE_COUNT];
    char *format;
    gboolean all;
} given;

static const GOptionEntry options[] = {
    {"before", 0, 0, G_OPTION_ARG_STRING_ARRAY, (void *)&given.targets[BEFORE],
     "Add TARGET to the earlier side; repeatable", "TARGET"},
    {"after", 0, 0, G_OPTION_ARG_STRING_ARRAY, (void *)&given.targets[AFTER],
     "Add TARGET to the later side; repeatable", "TARGET"},
    {"from", 0, 0, G_OPTION_ARG_STRING, (void *)&given.moments[BEFORE],
     "Take the earlier side at MOMENT: 90s after the start, -5m before the end, or a time",
     "MOMENT"},
    {"to", 0, 0, G_OPTION_ARG_STRING, (void *)&given.moments[AFTER],
     "Take the later side at MOMENT (default: the end)", "MOMENT"},
    {"format", 0, 0, G_OPTION_ARG_STRING, (void *)&given.format,
     "The form of the output (default: text)", "text|json"},
    {"all", 0, 0, G_OPTION_ARG_NONE, &given.all, "List every change in the text"},
    {0},
};

static bool choose_targets(char **arguments, GError **error)
{
    guint count = g_strv_length(arguments);
    if (given.targets[BEFORE] || given.targets[AFTER])
        return (given.targets[BEFORE] && given.targets[AFTER] && count == 0) ||
               fail_with(error,
                         "put --before or --after in front of every recording, and use both");
    if (count > 2)
        return fail_with(
            error, "got %u recordings; give two, or sort them with --before and --after", count);
    if (count < 2 && !given.moments[BEFORE])
        return fail_with(error, "nothing to compare with; give two recordings, or --from MOMENT");
    given.targets[BEFORE] = g_strdupv((char *[]){arguments[0], NULL});
    given.targets[AFTER] = g_strdupv((char *[]){arguments[count == 2], NULL});
    return true;
}

static int64_t last_observed_at(const struct model *model)
{
    int64_t at = 0;
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; i < processes->len; i++)
        at = MAX(at, ((struct process *)processes->pdata[i])->observed_at);
    return at;
}

// Moments the wrong way round would show every leak as shrinking.
static bool check_order(const struct comparison *comparison, GError **error)
{
    int64_t from = last_observed_at(comparison->sides[BEFORE].model);
    if (!given.moments[BEFORE] ||
        !g_strv_equal((const char *const *)given.targets[BEFORE],
                      (const char *const *)given.targets[AFTER]) ||
        from < last_observed_at(comparison->sides[AFTER].model))
        return true;
    return fail_with(error,
                     "--from %s falls on the observation of %s, which is not before the "
                     "later side; give an earlier moment",
                     given.moments[BEFORE], words_time(from).text);
}

static int run_diff(char **arguments, GError **error)
{
    bool as_json = given.format && g_ascii_strcasecmp(given.format, "json") == 0;
    if (given.format && !as_json && g_ascii_strcasecmp(given.format, "text") != 0)
        return cli_fail(error, "'%s' is not a format; give text or json", given.format);
    if (!choose_targets(arguments, error))
        return EXIT_TROUBLE;

    struct selection selections[SIDE_COUNT] = {selection_given, selection_given};
    g_auto(Comparison) comparison = {0};
    for (enum side_name side = BEFORE; side < SIDE_COUNT; side++) {
        if (given.moments[side] &&
            !moment_parse(given.moments[side], &selections[side].moment, error))
            return EXIT_TROUBLE;
        comparison.sides[side].model =
            model_open((const char *const *)given.targets[side], &selections[side], error);
        if (!comparison.sides[side].model)
            return EXIT_TROUBLE;
    }
    if (!check_order(&comparison, error) || !comparison_make(&comparison, error))
        return EXIT_TROUBLE;
    if (as_json)
        comparison_print_json(&comparison);
    else
        comparison_print_text(&comparison, given.all);
    return 0;
}

COMMAND(diff, .order = 60, .arguments = "[BEFORE] [AFTER]",
        .summary = "Compare two recordings, or two moments of one",
        .description =
            "Lists the sites that are new, grown, shrunk, fixed or unseen, and matches them "
            "across a rebuild. Each side is a recording, FILE:PID or a directory of "
            "recordings. For two moments of one recording, give --from.",
        .options = options, .more_options = selection_site_options, .run = run_diff);
