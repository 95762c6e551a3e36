#include "cli/command.h"

#include "cli/help.h"
#include "cli/output.h"

#include <string.h>

// The linker defines these around the section that COMMAND fills.
extern const struct command *const first_command[] __asm__("__start_tenure_commands");
extern const struct command *const commands_end[] __asm__("__stop_tenure_commands");

enum { LONGEST_TYPO = 32 };

// How many letters must be added, dropped, changed or swapped. Both are shorter than LONGEST_TYPO.
static int edit_distance(const char *a, const char *b)
{
    int costs[LONGEST_TYPO][LONGEST_TYPO] = {0};
    int rows = (int)strlen(a);
    int columns = (int)strlen(b);
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int cost = MAX(i, j);
            if (i && j)
                cost = MIN(MIN(costs[i - 1][j], costs[i][j - 1]) + 1,
                           costs[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost = MIN(cost, costs[i - 2][j - 2] + 1);
            costs[i][j] = cost;
        }
    }
    return costs[rows][columns];
}

// NULL if none is near. A command's beginning, or a word that begins with it, is one slip away.
static const char *nearest_command(const char *name)
{
    g_autofree char *typed = g_ascii_strdown(name + strspn(name, "-"), -1);
    size_t letters = strlen(typed);
    if (letters >= LONGEST_TYPO)
        return NULL;
    g_autoptr(GPtrArray) commands = commands_listed();
    const char *nearest = NULL;
    int least = letters > 4 ? 3 : 2;
    for (guint i = 0; i < commands->len; i++) {
        const char *known = ((const struct command *)commands->pdata[i])->name;
        int distance = edit_distance(typed, known);
        if (letters > 2 && (g_str_has_prefix(known, typed) || g_str_has_prefix(typed, known)))
            distance = MIN(distance, 1);
        if (distance < least) {
            least = distance;
            nearest = known;
        }
    }
    return nearest;
}

const struct command *command_named(const char *name, GError **error)
{
    for (const struct command *const *entry = first_command; entry != commands_end; entry++)
        if (strcmp((*entry)->name, name) == 0)
            return *entry;
    const char *nearest = nearest_command(name);
    if (nearest)
        cli_fail(error, "there is no command '%s'; did you mean 'tenure %s'?", name, nearest);
    else
        cli_fail(error, "there is no command '%s'; 'tenure --help' lists them", name);
    return NULL;
}

static int compare_order(const void *left, const void *right)
{
    const struct command *a = *(const struct command *const *)left;
    const struct command *b = *(const struct command *const *)right;
    return a->order != b->order ? a->order - b->order : strcmp(a->name, b->name);
}

GPtrArray *commands_listed(void)
{
    GPtrArray *commands = g_ptr_array_new();
    for (const struct command *const *entry = first_command; entry != commands_end; entry++)
        if ((*entry)->order)
            g_ptr_array_add(commands, (void *)*entry);
    g_ptr_array_sort(commands, compare_order);
    return commands;
}

// GLib converts strings from the locale, and fails on UTF-8 under LANG=C. It leaves file names be.
static void append_as_bytes(GArray *options, const GOptionEntry *table)
{
    for (; table && table->long_name; table++) {
        GOptionEntry entry = *table;
        if (entry.arg == G_OPTION_ARG_STRING)
            entry.arg = G_OPTION_ARG_FILENAME;
        else if (entry.arg == G_OPTION_ARG_STRING_ARRAY)
            entry.arg = G_OPTION_ARG_FILENAME_ARRAY;
        else if (entry.arg == G_OPTION_ARG_CALLBACK && !(entry.flags & G_OPTION_FLAG_NO_ARG))
            entry.flags |= G_OPTION_FLAG_FILENAME;
        g_array_append_val(options, entry);
    }
}

GArray *command_options(const struct command *command)
{
    GArray *options = g_array_new(true, true, sizeof(GOptionEntry));
    append_as_bytes(options, command->options);
    if (command->more_options)
        append_as_bytes(options, command->more_options());
    return options;
}

char *command_spell_option(const struct command *command, const GOptionEntry *option)
{
    bool single = command->single_dash && !option->short_name && !option->arg_description;
    return g_strconcat(single ? "-" : "--", option->long_name, NULL);
}

const GOptionEntry *option_with_value(const GOptionEntry *option, const char *word)
{
    for (; option->long_name; option++) {
        char short_form[] = {'-', option->short_name, '\0'};
        bool named = (option->short_name && strcmp(word, short_form) == 0) ||
                     (g_str_has_prefix(word, "--") && strcmp(word + 2, option->long_name) == 0);
        if (named && option->arg_description)
            return option;
    }
    return NULL;
}

static bool gives_value_to_switch(const GOptionEntry *option, const char *word)
{
    for (; option->long_name; option++) {
        g_autofree char *start = g_strconcat("--", option->long_name, "=", NULL);
        if (!option->arg_description && g_str_has_prefix(word, start))
            return true;
    }
    return false;
}

// GOptionContext would take -n3 for -n and -3, and --quiet=no for --quiet.
static char **prepare_words(const struct command *command, const GOptionEntry *options,
                            char **words, GError **error)
{
    g_autoptr(GStrvBuilder) result = g_strv_builder_new();
    g_strv_builder_add(result, *words++);
    for (; *words && strcmp(*words, "--") != 0 && (**words == '-' || !command->launches); words++) {
        if (gives_value_to_switch(options, *words)) {
            cli_fail(error, "%.*s takes no value; see 'tenure %s --help'",
                     (int)strcspn(*words, "="), *words, command->name);
            return NULL;
        }
        g_autofree char *head = g_strndup(*words, 2);
        if (option_with_value(options, *words) && words[1]) {
            g_strv_builder_add_many(result, words[0], words[1], NULL);
            words++;
        } else if (strlen(*words) > 2 && option_with_value(options, head)) {
            g_strv_builder_add_many(result, head, *words + 2, NULL);
        } else {
            g_strv_builder_add(result, *words);
        }
    }
    g_strv_builder_addv(result, (const char **)words);
    return g_strv_builder_end(result);
}

// GOptionContext leaves "--" in place when a word after it starts with a dash.
static char **drop_separator(const struct command *command, char **arguments)
{
    if (command->launches)
        return arguments + (g_strcmp0(arguments[0], "--") == 0);
    for (char **word = arguments; *word; word++)
        if (strcmp(*word, "--") == 0) {
            g_free(*word);
            memmove(word, word + 1, g_strv_length(word) * sizeof *word);
            break;
        }
    return arguments;
}

int command_execute(const struct command *command, char **words, GError **error)
{
    gboolean wants_help = false;
    GOptionEntry help = {"help", 'h', 0, G_OPTION_ARG_NONE, &wants_help};
    g_autoptr(GArray) options = command_options(command);
    for (guint i = 0; i < options->len; i++)
        if (g_array_index(options, GOptionEntry, i).short_name == help.short_name)
            help.short_name = 0;
    g_array_append_val(options, help);

    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_set_strict_posix(context, command->launches);
    const GOptionEntry *entries = &g_array_index(options, GOptionEntry, 0);
    g_option_context_add_main_entries(context, entries, NULL);

    g_auto(GStrv) translated = command->translate ? command->translate(words) : g_strdupv(words);
    g_auto(GStrv) rest = prepare_words(command, entries, translated, error);
    if (!rest)
        return EXIT_TROUBLE;
    g_autoptr(GError) misuse = NULL;
    if (!g_option_context_parse_strv(context, &rest, &misuse))
        return cli_fail(error, "%s; see 'tenure %s --help'", misuse->message, command->name);
    if (wants_help) {
        help_print_command(command);
        return 0;
    }
    char **arguments = drop_separator(command, rest + 1);
    if (*arguments && !command->arguments)
        return cli_fail(error, "'tenure %s' takes no arguments, but got '%s'", command->name,
                        *arguments);
    return command->run(arguments, error);
}
