// Finds what an interpreter runs, in its recorded command.
#include "model/private.h"

#include "support/regex.h"

#include <string.h>

// Each field is a regular expression.
static const struct interpreter {
    const char *program;
    const char *with_value; // The options whose value is the next argument.
    const char *with_code;  // Those that give the program itself, so that there is no script.
} interpreters[] = {
    {"^(python|pypy)[0-9.]*[a-z]?$", "^-[A-Za-z]*[WX]$", "^-[bBdEiIOPqRsSuvx]*c"},
    {"^java$",
     "^(-cp|-classpath|-p|--class-path|--source|--[a-z-]*module(s|-path)|--patch-module|"
     "--add-[a-z]+|--enable-native-access)$",
     NULL},
    {"^(node|nodejs|bun)$", "^(-r|--require|--import|--loader|run)$", "^(-e|-p|--eval|--print)"},
    {"^(perl|ruby|lua|luajit)[0-9.]*$", "^-[Ir]$", "^-[a-z]*[eE]"},
    {"^php[0-9.]*$", "^-[cd]$", "^-r"},
    {"^(ba|da|a|k|z)?sh$", "^[-+][a-z]*[oO]$", "^-[a-z]*c"},
};

static bool matches(const char *expression, const char *text)
{
    return expression && regex_matches(expression, text);
}

char *process_script(const struct process *process)
{
    const struct interpreter *interpreter = NULL;
    for (size_t i = 0; !interpreter && i < G_N_ELEMENTS(interpreters); i++)
        if (matches(interpreters[i].program, path_tail(process->program)))
            interpreter = &interpreters[i];
    if (!interpreter || !*process->command)
        return NULL;
    g_auto(GStrv) words = g_strsplit(process->command, " ", -1);
    for (char **word = words + 1; *word && !matches(interpreter->with_code, *word); word++) {
        if (matches(interpreter->with_value, *word) && word[1])
            word++;
        else if (!strchr("-@?", **word)) // "?" stands for an argument that was not recorded.
            return g_strdup(*word);
    }
    return NULL;
}

bool process_runs_script(const struct process *process, const char *pattern)
{
    g_autofree char *script = process_script(process);
    if (!script)
        return false;
    const char *name = path_tail(script);
    const char *dot = strrchr(name, '.');
    // What follows the last dot is an extension, unless it is a class.
    g_autofree char *stem = dot && g_ascii_isupper(dot[1])
                                ? g_strdup(dot + 1)
                                : g_strndup(name, dot ? (size_t)(dot - name) : strlen(name));
    return g_pattern_match_simple(pattern, script) || g_pattern_match_simple(pattern, name) ||
           g_pattern_match_simple(pattern, stem);
}
