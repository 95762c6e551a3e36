#include "recorder/probes/command_line.h"

#include "recorder/probes/runtime.h"
#include "support/regex.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z
#define NAME_CHARACTERS LETTERS G_CSET_DIGITS "_."

#define SECRET_NAME "(?i)^-[^=]*(pass|pwd|secret|token|key|auth|cred)[^=]*"

#define SECRET_OPTION SECRET_NAME "\\z"
#define SECRET_PREFIX SECRET_NAME "=|^-[pa]"
#define LONG_OPTION "^--[a-z][\\w.-]{0,63}(=|\\z)"
#define OPTION_WITH_PATH "^-[a-z][a-z_.-]{1,63}=(?=.*[./])"

size_t command_line_match(const char *pattern, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (g_regex_match(regex_of(pattern), text, 0, &match))
        g_match_info_fetch_pos(match, 0, NULL, &end);
    return (size_t)end;
}

bool command_line_names_secret(const char *option)
{
    return command_line_match(SECRET_OPTION, option) > 0;
}

bool command_line_is_name(const char *text, const char *also)
{
    g_autofree char *characters = g_strconcat(NAME_CHARACTERS, also, NULL);
    return *text && !text[strspn(text, characters)];
}

static bool exists(const struct command_line *line, const char *name)
{
    if (!*name || (*name != '/' && !line->folder))
        return false;
    g_autofree char *path =
        g_strconcat(line->root, *name == '/' ? "" : line->folder, "/", name, NULL);
    struct stat status;
    return fstatat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0;
}

// One file, or a search path of them.
static bool names_files(const struct command_line *line, const char *text)
{
    if (exists(line, text))
        return true;
    g_auto(GStrv) names = g_strsplit(text, ":", -1);
    char **name = names;
    while (*name && exists(line, *name))
        name++;
    return name != names && !*name;
}

// A password may be a word that is also the name of a file.
static bool is_plain_word(const char *text)
{
    return !strpbrk(text, "./");
}

void command_line_take(struct command_line *line, size_t bytes)
{
    const char *argument = *line->next++;
    const char *value = argument + bytes;
    g_string_append_c(line->kept, ' ');
    g_string_append_len(line->kept, argument, (gssize)bytes);
    bool is_secret = is_plain_word(value) && command_line_match(SECRET_PREFIX, argument);
    bool is_kept = (bytes && !*value) || (!is_secret && names_files(line, value));
    g_string_append(line->kept, is_kept ? value : "?");
}

void command_line_take_whole_if(struct command_line *line, bool harmless)
{
    command_line_take(line, harmless ? strlen(*line->next) : 0);
}

// Nothing tells -psecret from -password, so one dash is followed by one letter, unless the name is
// one of a runtime's, which many launchers pass on, or leads to a file.
size_t command_line_option_bytes(const struct command_line *line, const char *argument)
{
    if (argument[0] != '-')
        return 0;
    if (!argument[1] || g_str_equal(argument, "--"))
        return strlen(argument);
    size_t bytes = command_line_match(OPTION_WITH_PATH, argument);
    if (bytes && names_files(line, argument + bytes))
        return bytes;
    for (size_t i = 0; runtimes[i]; i++)
        if (runtimes[i]->options && (bytes = command_line_match(runtimes[i]->options, argument)))
            return bytes;
    return g_ascii_isalpha(argument[1]) ? 2 : command_line_match(LONG_OPTION, argument);
}

// A password may look like an option.
static void take_any(struct command_line *line)
{
    const char *argument = *line->next;
    command_line_take(line, command_line_option_bytes(line, argument));
    if (g_str_equal(argument, "--")) {
        while (*line->next)
            command_line_take(line, 0);
    } else if (*line->next && command_line_names_secret(argument) &&
               (**line->next == '-' || is_plain_word(*line->next))) {
        g_string_append(line->kept, " ?");
        while (*++line->next && command_line_names_secret(line->next[-1]))
            g_string_append(line->kept, " ?");
    }
}

static char *keep_harmless(char *const arguments[], const char *root, const char *folder)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    struct command_line line = {kept, arguments, root, folder};
    // A parent may pass a whole title in place of the program's name.
    size_t name_bytes = strspn(arguments[0], NAME_CHARACTERS "/+-");
    command_line_take(&line, exists(&line, arguments[0]) ? strlen(arguments[0]) : name_bytes);
    g_autofree char *program = g_path_get_basename(arguments[0]);
    for (size_t i = 0; runtimes[i]; i++)
        if (command_line_match(runtimes[i]->launcher, program))
            runtimes[i]->take_options(&line);
    while (*line.next)
        take_any(&line);
    return g_strdup(kept->str + 1);
}

char *command_line_without_values(char *const arguments[], pid_t proc_pid, const char *folder)
{
    if (!arguments[0])
        return g_strdup("");
    // The process may have files of its own, which are in sight only for as long as it lives.
    g_autofree char *root = g_strdup_printf("/proc/%d/root/", proc_pid);
    g_autofree char *kept = keep_harmless(arguments, root, folder);
    return g_file_test(root, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&kept)
                                                 : keep_harmless(arguments, "", folder);
}
