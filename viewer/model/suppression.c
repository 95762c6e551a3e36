// Reads files of suppressions, and finds the one that hides a site. A file may mix LeakSanitizer's
// lines with Valgrind's rules.
#include "model/suppression.h"

#include "model/pattern.h"
#include "support/typed_text.h"

#include <libiberty/demangle.h>
#include <string.h>

static bool read_pattern(const char *line, struct suppression *rule, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(line, ":", 2);
    if (g_ascii_strcasecmp(g_strstrip(halves[0]), "leak") != 0 || !halves[1] ||
        !*g_strstrip(halves[1]))
        return fail_with(error, "expected leak:PATTERN or Valgrind's '{', but found '%.80s'", line);
    rule->pattern = g_strdup(halves[1]);
    rule->title = g_strconcat("leak:", halves[1], NULL);
    return true;
}

bool selection_add_suppressions(struct selection *selection, const char *path, GError **error)
{
    g_auto(GStrv) lines = typed_file_lines(path, "suppressions", error);
    if (!lines)
        return false;
    for (int i = 0; lines[i]; i++) {
        struct suppression rule = {0};
        if (!*lines[i])
            continue;
        if (g_str_equal(lines[i], "{") ? !valgrind_rule_read(lines, &i, &rule, error)
                                       : !read_pattern(lines[i], &rule, error)) {
            g_prefix_error(error, "%s, line %d: ", path, i + 1);
            return false;
        }
        if (!rule.pattern)
            continue;
        if (!selection->suppressions)
            selection->suppressions = g_ptr_array_new();
        g_ptr_array_add(selection->suppressions, g_memdup2(&rule, sizeof rule));
    }
    return true;
}

static int match_text(const GPtrArray *suppressions, const char *text)
{
    for (guint i = 0; text && i < suppressions->len; i++) {
        const struct suppression *rule = suppressions->pdata[i];
        if (!rule->steps && pattern_matches(rule->pattern, text))
            return (int)i;
    }
    return UNKNOWN;
}

static int match_frame(const GPtrArray *suppressions, const struct frame *frame)
{
    // The bare name also serves for a stripped frame, as MODULE+0xOFFSET.
    g_autofree char *name = frame_bare_name(frame);
    g_autofree char *in_file = frame->module && !frame->function
                                   ? g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x",
                                                     path_tail(frame->module), frame->address)
                                   : NULL;
    g_autofree char *signature =
        frame->mangled ? cplus_demangle(frame->mangled, DMGL_AUTO | DMGL_ANSI | DMGL_PARAMS) : NULL;
    const char *texts[] = {frame->function, signature, name, in_file, frame->file, frame->module};
    int index = UNKNOWN;
    for (size_t i = 0; index == UNKNOWN && i < G_N_ELEMENTS(texts); i++)
        index = match_text(suppressions, texts[i]);
    return index;
}

static int match_frames(const GPtrArray *suppressions, const struct stack *stack,
                        GHashTable *matches)
{
    for (size_t i = 0; i < stack->depth; i++) {
        void *index = NULL;
        if (!g_hash_table_lookup_extended(matches, stack->frames[i], NULL, &index)) {
            index = GINT_TO_POINTER(match_frame(suppressions, stack->frames[i]));
            g_hash_table_insert(matches, (void *)stack->frames[i], index);
        }
        if (GPOINTER_TO_INT(index) != UNKNOWN)
            return GPOINTER_TO_INT(index);
    }
    return UNKNOWN;
}

static int match_site(const GPtrArray *suppressions, const struct site *site, GHashTable *matches)
{
    g_autofree struct stack *stack = stack_read(site->process, site->stack, WHOLE_STACK);
    // A stack starts at the caller of the allocator, whose own frame the sanitizer matches too.
    int index = match_text(suppressions, site->acquirer);
    if (index == UNKNOWN && site->kind == KIND_HEAP)
        index = match_text(suppressions, stack->by_new ? "operator new(unsigned long)" : "malloc");
    if (index == UNKNOWN)
        index = match_frames(suppressions, stack, matches);
    for (guint i = 0; index == UNKNOWN && i < suppressions->len; i++) {
        const struct suppression *rule = suppressions->pdata[i];
        if (rule->steps && valgrind_rule_matches(rule, site, stack))
            index = (int)i;
    }
    return index;
}

int suppression_find(const GPtrArray *suppressions, const struct site *site, GHashTable *matches)
{
    int index = match_site(suppressions, site, matches);
    if (index != UNKNOWN || !site->handles)
        return index;
    // A finding may name a pool's last user instead of its opener, so that must be a way to hide
    // it.
    for (guint i = 0; i < site->handles->len; i++) {
        const struct handle *handle = site->handles->pdata[i];
        g_autofree struct stack *stack = stack_read(site->process, handle->use_stack, WHOLE_STACK);
        index = match_frames(suppressions, stack, matches);
        if (index == UNKNOWN)
            break;
    }
    return index;
}
