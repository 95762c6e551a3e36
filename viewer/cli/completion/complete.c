// `tenure complete WORD...` serves the completion scripts beside this file. The words are those
// after "tenure", up to the one being typed. The answer's first line is one of:
//
//     words        offer only the lines that follow, each a word, a tab and its meaning
//     files        offer file names too
//     program N    the words from the Nth on are another program's command line
#include "cli/command.h"

#include <stdio.h>
#include <string.h>

static void offer(const char *typed, const char *word, const char *meaning)
{
    if (g_str_has_prefix(word, typed))
        printf("%s\t%s\n", word, meaning);
}

static void offer_commands(const char *typed)
{
    puts("words");
    g_autoptr(GPtrArray) commands = commands_listed();
    for (guint i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];
        offer(typed, command->name, command->summary);
    }
}

static void offer_options(const struct command *command, const GOptionEntry *option,
                          const char *typed)
{
    puts("words");
    for (; option->long_name; option++) {
        g_autofree char *spelling = command_spell_option(command, option);
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            offer(typed, spelling, option->description);
    }
    offer(typed, "--help", "Explain the command");
}

// `lead` is the "--name=" that `typed` starts with, if any.
static void offer_values(const GOptionEntry *option, const char *lead, const char *typed)
{
    const char *values = option->arg_description;
    bool paths = strstr(values, "FILE") || strstr(values, "DIR") || strstr(values, "TARGET");
    puts(paths ? "files" : "words");
    g_auto(GStrv) choices = g_strsplit(values, "|", -1);
    for (char **choice = choices; *choice; choice++) {
        g_autofree char *word = g_strconcat(lead, *choice, NULL);
        if (g_ascii_islower(**choice))
            offer(typed, word, "");
    }
}

static void offer_for_command(const struct command *command, char **words, guint last)
{
    g_autoptr(GArray) table = command_options(command);
    const GOptionEntry *options = &g_array_index(table, GOptionEntry, 0);
    const char *typed = words[last];
    for (guint i = 1; i <= last; i++) {
        bool separator = i < last && strcmp(words[i], "--") == 0;
        if (command->launches && (separator || *words[i] != '-')) {
            printf("program %u\n", i + 1 + separator);
            return;
        }
        const GOptionEntry *option = i < last ? option_with_value(options, words[i]) : NULL;
        if (option && ++i == last) {
            offer_values(option, "", typed);
            return;
        }
    }
    g_autofree char *name = g_strndup(typed, strcspn(typed, "="));
    g_autofree char *lead = g_strconcat(name, "=", NULL);
    const GOptionEntry *option = strchr(typed, '=') ? option_with_value(options, name) : NULL;
    if (option)
        offer_values(option, lead, typed);
    else if (*typed == '-')
        offer_options(command, options, typed);
    else if (command->arguments && strstr(command->arguments, "COMMAND"))
        offer_commands(typed);
    else
        puts(command->arguments ? "files" : "words");
}

static int run_complete(char **words, GError **error G_GNUC_UNUSED)
{
    guint count = g_strv_length(words);
    const struct command *command = count > 1 ? command_named(*words, NULL) : NULL;
    if (command) {
        offer_for_command(command, words, count - 1);
    } else if (count == 1) {
        offer_commands(*words);
        if (**words == '-') {
            offer(*words, "--help", "List the commands");
            offer(*words, "--version", "Print the version");
        }
    }
    return 0;
}

COMMAND(complete, .arguments = "-- WORD...", .summary = "Complete a command line, for a shell",
        .run = run_complete);
