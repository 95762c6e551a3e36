// Valgrind's suppressions. A rule lists frames from the allocator outwards.
#include "model/suppression.h"

#include <string.h>

static bool read_losses(const char *list, unsigned *losses)
{
    // A scan counts a pointer into a block as a pointer to it, so nothing is "possibly lost".
    static const struct {
        const char *name;
        unsigned losses;
    } kinds[] = {
        {"definite", LOSS_DIRECT},
        {"indirect", LOSS_INDIRECT},
        {"possible", LOSS_NONE},
        {"reachable", LOSS_NONE},
        {"all", ~0U},
        {"none", 0},
    };
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    *losses = 0;
    for (char **name = names; *name; name++) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(kinds) && g_ascii_strcasecmp(g_strstrip(*name), kinds[i].name) != 0)
            i++;
        if (i == G_N_ELEMENTS(kinds))
            return false;
        *losses |= kinds[i].losses;
    }
    return *names != NULL;
}

static bool is_word(const char *text, const char *word)
{
    return g_ascii_strcasecmp(text, word) == 0;
}

static bool read_step(const char *key, char *value, struct step *step)
{
    if (!value || !*value)
        return !value && g_str_equal(key, "...");
    char *colon = strrchr(value, ':');
    guint64 line = 0;
    if (is_word(key, "fun")) {
        step->type = STEP_FUNCTION;
        value[strcspn(value, "@")] = '\0'; // A symbol's version.
    } else if (is_word(key, "obj")) {
        step->type = STEP_MODULE;
    } else if (is_word(key, "src")) {
        step->type = STEP_SOURCE;
        if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 0, INT_MAX, &line, NULL))
            *colon = '\0';
        step->line = (int)line;
    } else {
        return false;
    }
    step->pattern = g_pattern_spec_new(value);
    return true;
}

static void step_clear(void *item)
{
    g_clear_pointer(&((struct step *)item)->pattern, g_pattern_spec_free);
}

static bool is_about_leaks(const char *tools, const char *error)
{
    g_autofree char *lower = g_ascii_strdown(tools, -1);
    return strstr(lower, "memcheck") && is_word(error, "Leak");
}

bool valgrind_rule_read(char **lines, int *index, struct suppression *rule, GError **error)
{
    g_autoptr(GArray) steps = array_new_clearing(sizeof(struct step), step_clear);
    const char *name = NULL;
    bool typed = false;
    bool about_leaks = false;
    int opening = *index;
    rule->losses = ~0U;
    for (++*index; lines[*index] && !g_str_equal(lines[*index], "}"); ++*index) {
        const char *line = lines[*index];
        if (!*line)
            continue;
        if (g_str_equal(line, "{"))
            return fail_with(error, "the rule before this one has no '}'");
        g_auto(GStrv) halves = g_strsplit(line, ":", 2);
        const char *key = g_strstrip(halves[0]);
        char *value = halves[1] ? g_strstrip(halves[1]) : NULL;
        struct step step = {STEP_ANY_FRAMES};
        if (!name) {
            name = line;
        } else if (!typed) {
            if (!value || is_word(key, "fun") || is_word(key, "obj"))
                return fail_with(error, "expected a name, then Memcheck:Leak, but found '%.80s'",
                                 line);
            typed = true;
            about_leaks = is_about_leaks(key, value);
        } else if (about_leaks && value && is_word(key, "match-leak-kinds")) {
            if (!read_losses(value, &rule->losses))
                return fail_with(error, "'%.80s' is not a list of leak kinds", value);
        } else if (about_leaks) {
            if (!read_step(key, value, &step))
                return fail_with(error, "expected fun:, obj:, src: or ..., but found '%.80s'",
                                 line);
            g_array_append_val(steps, step);
        }
    }
    if (!lines[*index] || !typed || (about_leaks && steps->len == 0)) {
        bool closed = lines[*index];
        *index = opening;
        return fail_with(error, "this rule has no %s", closed ? "frames" : "'}'");
    }
    if (about_leaks) {
        rule->pattern = g_strdup(name);
        rule->title = g_strdup(name);
        rule->steps = g_steal_pointer(&steps);
    }
    return true;
}

static bool matches(const struct step *step, const char *text)
{
    return g_pattern_spec_match_string(step->pattern, text ?: "???");
}

// A recording does not say which of these was called.
static bool matches_allocator(const struct step *step, bool is_new)
{
    static const char *const of_c[] = {"malloc",        "calloc",   "realloc",
                                       "reallocarray",  "memalign", "posix_memalign",
                                       "aligned_alloc", "valloc",   NULL};
    static const char *const of_cpp[] = {"_Znwm",
                                         "_Znam",
                                         "_ZnwmRKSt9nothrow_t",
                                         "_ZnamRKSt9nothrow_t",
                                         "_ZnwmSt11align_val_t",
                                         "_ZnamSt11align_val_t",
                                         NULL};
    if (step->type == STEP_MODULE)
        return matches(step, "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so") ||
               matches(step, "/usr/libexec/valgrind/vgpreload_memcheck-arm64-linux.so");
    for (const char *const *name = is_new ? of_cpp : of_c; *name; name++)
        if (step->type == STEP_FUNCTION && matches(step, *name))
            return true;
    return false;
}

static bool matches_frame(const struct step *step, const struct frame *frame)
{
    if (step->type == STEP_SOURCE)
        return frame->file && matches(step, path_tail(frame->file)) &&
               (!step->line || step->line == frame->line);
    if (step->type == STEP_MODULE) { // Valgrind resolves the link from /lib to /usr/lib.
        g_autofree char *merged = frame->module ? g_strconcat("/usr", frame->module, NULL) : NULL;
        return matches(step, frame->module) || matches(step, merged);
    }
    bool below_main = frame->function && g_str_has_prefix(frame->function, "__libc_start_");
    return matches(step, frame->function) || (frame->mangled && matches(step, frame->mangled)) ||
           (below_main && matches(step, "(below main)"));
}

static unsigned losses_of(const struct site *site)
{
    const struct reachability *scan = site->scan;
    if (!scan || scan->lost == 0)
        return LOSS_NONE;
    return (scan->indirect > 0 ? LOSS_INDIRECT : 0) |
           (scan->lost > scan->indirect ? LOSS_DIRECT : 0);
}

bool valgrind_rule_matches(const struct suppression *rule, const struct site *site,
                           const struct stack *stack)
{
    // Blocks that are lost with others of their own site go with them.
    unsigned losses = losses_of(site);
    if (site->kind != KIND_HEAP || !(rule->losses & (losses & LOSS_DIRECT ?: losses)))
        return false;

    // Position 0 is the allocator. On a mismatch, the last "..." takes one more frame.
    size_t positions = stack->depth + 1;
    guint resumed_step = 0;
    size_t resumed_position = 0;
    size_t position = 0;
    for (guint i = 0; i < rule->steps->len;) {
        const struct step *step = &g_array_index(rule->steps, struct step, i);
        if (step->type == STEP_ANY_FRAMES) {
            resumed_step = ++i;
            resumed_position = position;
        } else if (position >= positions) {
            return false;
        } else if (position ? matches_frame(step, stack->frames[position - 1])
                            : matches_allocator(step, stack->by_new)) {
            i++;
            position++;
        } else if (resumed_step) {
            i = resumed_step;
            position = ++resumed_position;
        } else {
            return false;
        }
    }
    return true;
}
