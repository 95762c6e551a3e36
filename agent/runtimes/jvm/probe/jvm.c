#include "recorder/probes/runtime.h"
#include "runtimes/jvm/probe/hotspot.h"

#include <string.h>

static const char options[] =
    "^-(jar|cp|classpath|server|client|help|verbose|(show)?version|[de]s?a|"
    "(en|dis)able(system)?assertions|X(int|comp|mixed|batch|rs|debug|diag|noclassgc)|"
    "X(mx|ms|mn|ss)\\d+[kmgtKMGT]?|XX:[+-]\\w+)\\z|"
    "^-(D[\\w.-]+=|XX:\\w+=|(javaagent|agentlib|agentpath|verbose|[de]a|"
    "X(log|loggc|share|check|verify|runjdwp|bootclasspath/a)):)";

#define QUALIFIED_CLASS "^([a-z][a-z0-9_]*\\.){2,}[A-Z]\\w*\\z"

// The launcher's own options end with the jar, the module or the main class.
static void take_options(struct command_line *line)
{
    static const char *const with_value[] = {"-cp",
                                             "-classpath",
                                             "--class-path",
                                             "-p",
                                             "--module-path",
                                             "--add-modules",
                                             "--limit-modules",
                                             "--upgrade-module-path",
                                             "--add-reads",
                                             "--add-exports",
                                             "--add-opens",
                                             "--enable-native-access",
                                             "--source",
                                             "--patch-module",
                                             NULL};
    bool may_have_ended = false; // A file of arguments may hold the main class.
    while (*line->next && (**line->next == '-' || **line->next == '@')) {
        const char *argument = *line->next;
        if ((may_have_ended || argument[1] == '-') && command_line_names_secret(argument))
            return;
        may_have_ended |= *argument == '@';
        bool is_module = g_str_has_prefix(argument, "--module=");
        size_t bytes = is_module ? strlen(argument) : command_line_option_bytes(line, argument);
        command_line_take(line, *argument == '@' ? 1 : bytes);
        if (g_str_equal(argument, "-jar") || is_module)
            return;
        if (*line->next && g_strv_contains(with_value, argument))
            command_line_take(line, 0);
    }
    if (*line->next)
        command_line_take_whole_if(line, may_have_ended
                                             ? command_line_match(QUALIFIED_CLASS, *line->next) > 0
                                             : command_line_is_name(*line->next, "$/"));
}

const struct runtime_probe jvm_probe = {.name = "jvm",
                                        .launcher = "^java\\z",
                                        .take_options = take_options,
                                        .options = options,
                                        .runs_in = hotspot_runs_in,
                                        .observe = hotspot_observe,
                                        .free_own = hotspot_free,
                                        .counters_column = "hotspot",
                                        .spares_exit_scan = true,
                                        .library = "libjvm.so"};
