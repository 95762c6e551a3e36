#include "recorder/probes/command_line.h"

#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z
#define NAME_CHARACTERS LETTERS G_CSET_DIGITS "_."

#define SECRET_NAME "(?i)^-[^=]*(pass|pwd|secret|token|key|auth|cred)[^=]*"

enum pattern {
    LONG_OPTION,
    SECRET_OPTION,
    SECRET_PREFIX,
    OPTION_WITH_PATH,
    JVM_OPTION,
    JVM_PROPERTY,
    QUALIFIED_CLASS,
    PYTHON,
};

static const char *const patterns[] = {
    [LONG_OPTION] = "^--[a-z][\\w.-]{0,63}(=|\\z)",
    [SECRET_OPTION] = SECRET_NAME "\\z",
    [SECRET_PREFIX] = SECRET_NAME "=|^-[pa]",
    [OPTION_WITH_PATH] = "^-[a-z][a-z_.-]{1,63}=(?=.*[./])",
    [JVM_OPTION] =
        "^-(jar|cp|classpath|server|client|help|verbose|(show)?version|[de]s?a|"
        "(en|dis)able(system)?assertions|X(int|comp|mixed|batch|rs|debug|diag|noclassgc)|"
        "X(mx|ms|mn|ss)\\d+[kmgtKMGT]?|XX:[+-]\\w+)\\z",
    [JVM_PROPERTY] = "^-(D[\\w.-]+=|XX:\\w+=|(javaagent|agentlib|agentpath|verbose|[de]a|"
                     "X(log|loggc|share|check|verify|runjdwp|bootclasspath/a)):)",
    [QUALIFIED_CLASS] = "^([a-z][a-z0-9_]*\\.){2,}[A-Z]\\w*\\z",
    [PYTHON] = "^(python|pypy)[\\d.]*[a-z]?\\z",
};

struct line {
    GString *kept;
    char *const *next;
    const char *root; // Where the process's files are seen from here.
    const char *folder;
};

static size_t matched_bytes(enum pattern pattern, const char *text)
{
    static GRegex *compiled[G_N_ELEMENTS(patterns)];
    if (!compiled[pattern])
        compiled[pattern] = g_regex_new(patterns[pattern], G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (g_regex_match(compiled[pattern], text, 0, &match))
        g_match_info_fetch_pos(match, 0, NULL, &end);
    return (size_t)end;
}

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool exists(const struct line *line, const char *name)
{
    if (!*name || (*name != '/' && !line->folder))
        return false;
    g_autofree char *path =
        g_strconcat(line->root, *name == '/' ? "" : line->folder, "/", name, NULL);
    struct stat status;
    return fstatat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0;
}

// One file, or a search path of them.
static bool names_files(const struct line *line, const char *text)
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

// Takes the next argument, whose first `bytes` are harmless. The rest is a value.
static void take(struct line *line, size_t bytes)
{
    const char *argument = *line->next++;
    const char *value = argument + bytes;
    g_string_append_c(line->kept, ' ');
    g_string_append_len(line->kept, argument, (gssize)bytes);
    bool is_secret = is_plain_word(value) && matched_bytes(SECRET_PREFIX, argument);
    bool is_kept = (bytes && !*value) || (!is_secret && names_files(line, value));
    g_string_append(line->kept, is_kept ? value : "?");
}

static void take_whole_if(struct line *line, bool harmless)
{
    take(line, harmless ? strlen(*line->next) : 0);
}

// Nothing tells -psecret from -password, so one dash is followed by one letter, unless the name is
// one of the JVM's, which many launchers pass on, or leads to a file.
static size_t option_name_bytes(const struct line *line, const char *argument)
{
    if (argument[0] != '-')
        return 0;
    if (!argument[1] || g_str_equal(argument, "--"))
        return strlen(argument);
    size_t bytes = matched_bytes(OPTION_WITH_PATH, argument);
    if (bytes && names_files(line, argument + bytes))
        return bytes;
    bytes = matched_bytes(JVM_OPTION, argument) + matched_bytes(JVM_PROPERTY, argument);
    if (bytes)
        return bytes;
    return g_ascii_isalpha(argument[1]) ? 2 : matched_bytes(LONG_OPTION, argument);
}

// A password may look like an option.
static void take_any(struct line *line)
{
    const char *argument = *line->next;
    take(line, option_name_bytes(line, argument));
    if (g_str_equal(argument, "--")) {
        while (*line->next)
            take(line, 0);
    } else if (*line->next && matched_bytes(SECRET_OPTION, argument) &&
               (**line->next == '-' || is_plain_word(*line->next))) {
        g_string_append(line->kept, " ?");
        while (*++line->next && matched_bytes(SECRET_OPTION, line->next[-1]))
            g_string_append(line->kept, " ?");
    }
}

// The interpreter's own options end with the script, the command or the module.
static void take_python_options(struct line *line)
{
    while (*line->next && **line->next == '-' && (*line->next)[1]) {
        const char *argument = *line->next;
        const char *last = argument + 1 + strspn(argument + 1, "bBdEiIOPqRsSuvx");
        if (*last && !strchr("mWX", *last))
            return;
        bool is_module = *last == 'm';
        bool is_whole = !*last || !last[1] || (is_module && consists_of(last, NAME_CHARACTERS));
        take(line, is_whole ? strlen(argument) : (size_t)(last + 1 - argument));
        if (*last && !last[1] && *line->next)
            take_whole_if(line, is_module && consists_of(*line->next, NAME_CHARACTERS));
        if (is_module)
            return;
    }
}

// The launcher's own options end with the jar, the module or the main class.
static void take_java_options(struct line *line)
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
        if ((may_have_ended || argument[1] == '-') && matched_bytes(SECRET_OPTION, argument))
            return;
        may_have_ended |= *argument == '@';
        bool is_module = g_str_has_prefix(argument, "--module=");
        size_t bytes = is_module ? strlen(argument) : option_name_bytes(line, argument);
        take(line, *argument == '@' ? 1 : bytes);
        if (g_str_equal(argument, "-jar") || is_module)
            return;
        if (*line->next && g_strv_contains(with_value, argument))
            take(line, 0);
    }
    if (*line->next)
        take_whole_if(line, may_have_ended ? matched_bytes(QUALIFIED_CLASS, *line->next) > 0
                                           : consists_of(*line->next, NAME_CHARACTERS "$/"));
}

static char *keep_harmless(char *const arguments[], const char *root, const char *folder)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    struct line line = {kept, arguments, root, folder};
    // A parent may pass a whole title in place of the program's name.
    size_t name_bytes = strspn(arguments[0], NAME_CHARACTERS "/+-");
    take(&line, exists(&line, arguments[0]) ? strlen(arguments[0]) : name_bytes);
    g_autofree char *program = g_path_get_basename(arguments[0]);
    if (g_str_equal(program, "java"))
        take_java_options(&line);
    else if (matched_bytes(PYTHON, program))
        take_python_options(&line);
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
