#include "cli/help.h"

#include <stdio.h>
#include <string.h>

enum { LINE_COLUMNS = 79, MEANING_COLUMN = 26 };

// Continues a line that has reached `indent`.
static void print_wrapped(const char *text, int indent)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int column = indent;
    for (char **word = words; *word; word++) {
        if (column > indent && column + 1 + (int)strlen(*word) > LINE_COLUMNS)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%s", column > indent ? " " : "", *word);
    }
    putchar('\n');
}

static void print_item(const char *term, const char *meaning, int meaning_column)
{
    int column = printf("  %s", term);
    if (column + 2 > meaning_column)
        column = printf("\n") - 1;
    printf("%*s", meaning_column - column, "");
    print_wrapped(meaning, meaning_column);
}

char *help_option_synopsis(const struct command *command, const GOptionEntry *option)
{
    char short_form[] = {'-', option->short_name, ',', ' ', '\0'};
    g_autofree char *long_form = command_spell_option(command, option);
    return g_strconcat(option->short_name ? short_form : "", long_form,
                       option->arg_description ? "=" : NULL, option->arg_description, NULL);
}

char *help_usage(const struct command *command)
{
    return g_strconcat("tenure ", command->name,
                       command->options || command->more_options ? " [OPTION...]" : "",
                       command->arguments ? " " : NULL, command->arguments, NULL);
}

void help_print_overview(void)
{
    puts("Usage: tenure COMMAND [OPTION...] [ARGUMENT...]\n\n"
         "Watch a program's memory, sockets and statements age, and find what leaks.\n\n"
         "Commands:");
    g_autoptr(GPtrArray) commands = commands_listed();
    for (guint i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];
        print_item(command->name, command->summary, 14);
    }
    puts("\nStart with 'tenure run -- PROGRAM', then 'tenure report'.\n"
         "'tenure help COMMAND' explains a command; 'tenure --version' gives the version.");
}

void help_print_command(const struct command *command)
{
    g_autoptr(GArray) options = command_options(command);
    g_autofree char *usage = help_usage(command);
    printf("Usage: %s\n\n%s.\n", usage, command->summary);
    if (command->description) {
        putchar('\n');
        g_auto(GStrv) lines = g_strsplit(command->description, "\n", -1);
        for (char **line = lines; *line; line++) {
            if (**line == ' ')
                puts(*line);
            else
                print_wrapped(*line, 0);
        }
    }
    puts("\nOptions:");
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *option = &g_array_index(options, GOptionEntry, i);
        g_autofree char *synopsis = help_option_synopsis(command, option);
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            print_item(synopsis, option->description, MEANING_COLUMN);
    }
    print_item("--help", "Show this text", MEANING_COLUMN);
}
