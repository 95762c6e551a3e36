// `tenure reference [COMMAND]` prints, in Markdown, the parts of a man page that come from the
// command's own entry. What lies between @PROSE and @END gives way to the command's section of
// docs/commands.md, if it has one: see build-pages.
#include "cli/help.h"

#include <stdio.h>

static void print_overview(void)
{
    puts("## NAME\n\ntenure - heap and resource-leak monitor\n\n"
         "## SYNOPSIS\n\n`tenure COMMAND [OPTION...] [ARGUMENT...]`\n\n"
         "## DESCRIPTION\n\n@PROSE\n@END\n\n## COMMANDS\n");
    g_autoptr(GPtrArray) commands = commands_listed();
    for (guint i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];
        printf("| `tenure-%s`(1) | %s |\n", command->name, command->summary);
    }
}

static void print_command(const struct command *command)
{
    g_autofree char *usage = help_usage(command);
    printf("## NAME\n\ntenure-%s - %s\n\n## SYNOPSIS\n\n`%s`\n\n", command->name, command->summary,
           usage);
    printf("## DESCRIPTION\n\n@PROSE\n%s\n@END\n\n",
           command->description ? command->description : command->summary);
    puts("## OPTIONS\n");
    g_autoptr(GArray) options = command_options(command);
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *option = &g_array_index(options, GOptionEntry, i);
        g_autofree char *synopsis = help_option_synopsis(command, option);
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            printf("| `%s` | %s |\n", synopsis, option->description);
    }
    puts("| `--help` | Explain the command briefly |\n\n## SEE ALSO\n\n`tenure`(1)");
}

static int run_reference(char **arguments, GError **error)
{
    const struct command *command = *arguments ? command_named(*arguments, error) : NULL;
    if (command)
        print_command(command);
    else if (!*arguments)
        print_overview();
    return 0;
}

COMMAND(reference, .arguments = "[COMMAND]", .summary = "Print the frame of a man page",
        .run = run_reference);
