// tenure report.
#include "cli/command.h"
#include "cli/output.h"
#include "report/report.h"
#include "schema/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_TOP = 10 };

static char *format_name;
static char *output;
static char *ranking_word;
static int top = DEFAULT_TOP;
static gboolean everything;

static const GOptionEntry options[] = {
    {"format", 'f', 0, G_OPTION_ARG_STRING, &format_name,
     "The default is text, or what the output's name implies", "text|json|html|pprof|folded"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write to this file", "FILE"},
    {"rank", 'r', 0, G_OPTION_ARG_STRING, &ranking_word,
     "What to order sites by; the default is leak", "leak|live|peak|allocations|churn"},
    {"top", 'n', 0, G_OPTION_ARG_INT, &top, "Show this many findings or sites; the default is 10",
     "N"},
    {"all", 'a', 0, G_OPTION_ARG_NONE, &everything, "Show all of them, with whole stacks"},
    {0},
};

static const struct report_format *format_of_output(GError **error)
{
    static const char *const pictures[] = {".svg", ".svgz", ".png", ".jpg", ".jpeg",
                                           ".gif", ".webp", ".bmp", ".tif", ".tiff",
                                           ".pdf", ".ps",   ".eps", NULL};
    g_autofree char *name = g_ascii_strdown(output ? output : "", -1);
    const char *extension = strrchr(name, '.');
    if (extension && g_strv_contains(pictures, extension)) {
        cli_fail(error,
                 "tenure writes no %s; a name that ends in .html gives charts and a flame "
                 "graph, and .folded the input of flamegraph.pl",
                 extension);
        return NULL;
    }
    g_autofree char *spelt_out =
        g_strconcat(name, g_strcmp0(extension, ".htm") == 0 ? "l" : "", NULL);
    for (const struct report_format *format = report_formats; format->name; format++)
        if (g_str_has_suffix(spelt_out, format->extension))
            return format;
    return report_formats;
}

static const struct report_format *choose_format(GError **error)
{
    if (!format_name)
        return format_of_output(error);
    for (const struct report_format *format = report_formats; format->name; format++)
        if (g_ascii_strcasecmp(format_name, format->name) == 0)
            return format;
    cli_fail(error, "there is no format '%s'; choose from %s", format_name,
             options[0].arg_description);
    return NULL;
}

static bool choose_ranking(enum ranking *ranking, GError **error)
{
    for (*ranking = RANK_LEAK; *ranking < RANK_COUNT; ++*ranking)
        if (!ranking_word || g_ascii_strcasecmp(ranking_word, ranking_name(*ranking)) == 0)
            break;
    if (*ranking == RANK_COUNT)
        return fail_with(error, "there is no ranking '%s'; choose from %s", ranking_word,
                         options[2].arg_description);
    if (*ranking >= RANK_ALLOCATIONS && selection_given.moment.from != MOMENT_LATEST)
        return fail_with(error, "allocations are counted for a process's whole life; drop --at");
    return true;
}

// An earlier report is replaced only by a whole one. Like a recording, it is private to its owner.
static bool write_file(const struct report_format *format, struct report_request *request,
                       GError **error)
{
    struct stat status;
    bool in_place = lstat(output, &status) == 0 && !S_ISREG(status.st_mode);
    g_autofree char *draft = in_place ? NULL : g_strconcat(output, ".XXXXXX", NULL);
    int file = draft ? g_mkstemp(draft) : open(output, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    request->out = file < 0 ? NULL : fdopen(file, "w");
    if (!request->out)
        return fail_with(error, "cannot create %s: %s", output, g_strerror(errno));
    bool written = format->write(request, error);
    bool stored = !ferror(request->out);
    stored &= fclose(request->out) == 0;
    if (written && (!stored || (draft && rename(draft, output) != 0)))
        written = fail_with(error, "cannot write %s: %s", output, g_strerror(errno));
    if (!written && draft)
        unlink(draft);
    return written;
}

static int report(char **arguments, GError **error)
{
    struct report_request request = {
        .selection = &selection_given,
        .top = everything ? 0 : top,
        .whole_stacks = everything,
        .out = stdout,
    };
    const struct report_format *format = choose_format(error);
    if (!format || !choose_ranking(&request.ranking, error))
        return EXIT_TROUBLE;
    if (top < 1)
        return cli_fail(error, "--top must be at least 1; --all shows everything");
    bool to_file = output && !g_str_equal(output, "-");
    if (format->binary && !to_file && isatty(STDOUT_FILENO))
        return cli_fail(error, "%s is not for a terminal; add -o FILE", format->name);
    if (to_file && recording_recognised(output))
        return cli_fail(error, "%s is a recording, and stays as it is; give -o another name",
                        output);

    const char *const *targets = (const char *const *)arguments;
    g_autoptr(Model) model = format->write == report_write_text
                                 ? model_open_to_conclude(targets, &selection_given, error)
                                 : model_open(targets, &selection_given, error);
    request.model = model;
    if (!model || !(to_file ? write_file(format, &request, error) : format->write(&request, error)))
        return EXIT_TROUBLE;
    return 0;
}

COMMAND(report, .order = 50, .arguments = "[TARGET...]",
        .summary = "Say what leaks, where, and how long is left",
        .description =
            "Opens with the conclusion: how each process ended and the findings that matter, each "
            "with its line, rate, evidence and the call that releases it.\n\n"
            "A TARGET is a pid, a recording, FILE:PID or a directory of recordings. The default is "
            "the newest recording in the current directory.",
        .options = options, .more_options = selection_options, .run = report);
