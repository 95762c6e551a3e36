#include "recorder/probes/languages.h"

#include "recorder/probes/probes.h"
#include "recorder/symbols/modules.h"
#include "support/executable.h"
#include "support/programs.h"
#include "support/regex.h"

#include <string.h>

static const struct {
    const char *name;
    const char *files; // A pattern for the name of its program or library.
    const char *warning;
} languages[LANGUAGE_COUNT] = {
    [LANGUAGE_PERL] = {"perl", "^(perl[\\d.]*\\z|libperl\\.so)",
                       "It runs Perl: its values are counted as the malloc blocks that hold them, "
                       "but their types and script lines are not seen; Devel::MAT sees those"},
    [LANGUAGE_PHP] = {"php", "^(php(-fpm|-cgi)?[\\d.]*\\z|libphp[\\d.]*\\.so)",
                      "It runs PHP: its objects and script lines are not seen; php-memprof or "
                      "php-meminfo sees them"},
    [LANGUAGE_RUBY] = {"ruby", "^(ruby[\\d.]*\\z|libruby[-.])",
                       "It runs Ruby: its objects and script lines are not seen; "
                       "ObjectSpace.dump_all, with allocation tracing, sees them"},
    [LANGUAGE_NODE] = {"node", "^(node(js)?\\z|libnode\\.so)",
                       "It runs Node: its JavaScript objects and script lines are not seen; a heap "
                       "snapshot (node --heapsnapshot-signal) or --heap-prof sees them"},
    [LANGUAGE_GO] = {"go", NULL,
                     "It is a Go program: its objects, goroutines and Go source lines are not "
                     "seen; pprof's heap and goroutine profiles see them"},
};

const char *language_name(enum language language)
{
    return languages[language].name;
}

static enum language language_of_file(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    for (enum language language = 0; language < LANGUAGE_COUNT; language++)
        if (languages[language].files && strstr(name, languages[language].name) &&
            regex_matches(languages[language].files, name))
            return language;
    return LANGUAGE_NONE;
}

static enum language language_of_program(const struct process *process)
{
    const struct module *program = process->loaded->program;
    int file = process->executable < 0 && program ? program->file : process->executable;
    return executable_examine(file).is_go ? LANGUAGE_GO : language_of_file(process->program);
}

// Such as a line of Perl in a start script, of which nothing need be said.
static bool is_helper(const struct process *process)
{
    return process->pid != process->run->command && program_is_system_command(process->program) &&
           process->observed_us - process->started_us < G_USEC_PER_SEC;
}

void languages_observe(struct process *process)
{
    struct probe_state *state = process->probes;
    const GArray *placements = process->loaded->placements;
    if (process->discarded)
        return;
    if (process->tick == 1 && !state->language)
        state->language = language_of_program(process);
    for (guint i = placements->len; state->modules_examined != placements->len && i-- > 0;) {
        const struct module *module = g_array_index(placements, struct placement, i).module;
        enum language found = language_of_file(module->path);
        state->language = MAX(state->language, found);
    }
    state->modules_examined = placements->len;
    if (state->language && !is_helper(process))
        process_warn(process, false, "%s", languages[state->language].warning);
}
