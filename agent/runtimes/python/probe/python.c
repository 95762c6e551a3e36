#include "recorder/probes/runtime.h"
#include "recorder/tally/reader.h"
#include "runtimes/python/probe/variables.h"

#include <string.h>

// The interpreter's own options end with the script, the command or the module.
static void take_options(struct command_line *line)
{
    while (*line->next && **line->next == '-' && (*line->next)[1]) {
        const char *argument = *line->next;
        const char *last = argument + 1 + strspn(argument + 1, "bBdEiIOPqRsSuvx");
        if (*last && !strchr("mWX", *last))
            return;
        bool is_module = *last == 'm';
        bool is_whole = !*last || !last[1] || (is_module && command_line_is_name(last, ""));
        command_line_take(line, is_whole ? strlen(argument) : (size_t)(last + 1 - argument));
        if (*last && !last[1] && *line->next)
            command_line_take_whole_if(line, is_module && command_line_is_name(*line->next, ""));
        if (is_module)
            return;
    }
}

static bool runs_in(const struct process *process)
{
    return reader_runtime(process->reader, RUNTIME_PYTHON).state != RUNTIME_ABSENT;
}

const struct runtime_probe python_probe = {
    .name = "python",
    .launcher = "^(python|pypy)[\\d.]*[a-z]?\\z",
    .interpreter = "/(lib)?python3[\\d.]*(\\.so[\\d.]*)?\\z|/lib-dynload/",
    .take_options = take_options,
    .runs_in = runs_in,
    .hides_mappings = true,
    .mark_variables = variables_mark};
