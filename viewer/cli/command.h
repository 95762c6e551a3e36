// The commands of `tenure`. Each registers itself from its own file, and help, man pages and shell
// completion all follow from that entry:
//
//     COMMAND(greet, .order = 50, .arguments = "[NAME...]", .summary = "Say hello",
//             .options = options, .run = greet);
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { EXIT_TROUBLE = 2, EXIT_LAUNCHER_TROUBLE = 125 };

struct command {
    const char *name;
    int order;               // Its place in listings: run is 10, report 50. Zero leaves it out.
    const char *arguments;   // As in a usage line. NULL if it takes none.
    const char *summary;     // One line, with no full stop.
    const char *description; // Paragraphs, which help wraps. Indented lines stay as they are.

    // Values arrive as the bytes typed, whatever the locale. An `arg_description` such as
    // "text|json" is completed from its words; one that holds "FILE" or "DIR" from paths.
    const GOptionEntry *options;
    const GOptionEntry *(*more_options)(void); // A table that is shared or built at run time.

    // Rewrites words that GOptionContext could not parse. Returns a new vector.
    char **(*translate)(char **words);
    bool single_dash; // Long options that have no value or short form are shown as -name.
    // The arguments are another program's: options end at the first, signals are left as they
    // were, and an error exits with EXIT_LAUNCHER_TROUBLE.
    bool launches;

    // `arguments` is what the options left, never NULL. Returns the exit status. If it sets
    // `error`, that is printed, and a status below EXIT_TROUBLE becomes EXIT_TROUBLE.
    int (*run)(char **arguments, GError **error);
};

#define COMMAND(word, ...)                                                     \
    static const struct command word##_command = {.name = #word, __VA_ARGS__}; \
    static const struct command *const word##_entry                            \
        __attribute__((used, section("tenure_commands"))) = &word##_command

// NULL and an error for an unknown name.
const struct command *command_named(const char *name, GError **error);

// The listed commands, in order.
GPtrArray *commands_listed(void);

// All of a command's GOptionEntry, zero-terminated.
GArray *command_options(const struct command *command);

// "--output", or "-gc" for a command with `single_dash`. For g_free.
char *command_spell_option(const struct command *command, const GOptionEntry *option);

// The option that `word` spells exactly, if that takes a value.
const GOptionEntry *option_with_value(const GOptionEntry *option, const char *word);

// Parses `words`, which start with the command's name, and runs it. Returns the exit status.
int command_execute(const struct command *command, char **words, GError **error);
