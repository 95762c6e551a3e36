// LeakSanitizer's suppression files. A pattern matches any part of a frame's function, source file
// or module; `*` stands for any text, and `^` and `$` anchor it.
#include "model/private.h"

#include <string.h>

static char *decode(const char *bytes, size_t length)
{
    if (g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff"))
        return g_convert(bytes, (gssize)length, "UTF-8", "UTF-16", NULL, NULL, NULL);
    if (strlen(bytes) != length)
        return NULL;
    return g_utf8_make_valid(bytes, -1);
}

static void add_pattern(struct selection *selection, const char *pattern)
{
    bool from_start = g_str_has_prefix(pattern, "^");
    bool to_end = g_str_has_suffix(pattern, "$");
    g_autofree char *glob = g_strdup_printf("%s%.*s%s", from_start ? "" : "*",
                                            (int)strlen(pattern) - from_start - to_end,
                                            pattern + from_start, to_end ? "" : "*");
    struct suppression *suppression = g_new(struct suppression, 1);
    *suppression = (struct suppression){g_strdup(pattern), g_pattern_spec_new(glob)};
    if (!selection->suppressions)
        selection->suppressions = g_ptr_array_new();
    g_ptr_array_add(selection->suppressions, suppression);
}

// Editors and web pages leave byte order marks and no-break spaces where nobody can see them.
static char **split_lines(const char *text)
{
    g_autoptr(GString) clean = g_string_new(text);
    g_string_replace(clean, "\ufeff", "", 0);
    g_string_replace(clean, "\u00a0", " ", 0);
    g_string_replace(clean, "\r\n", "\n", 0);
    return g_strsplit_set(clean->str, "\r\n", -1);
}

bool selection_add_suppressions(struct selection *selection, const char *path, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t length = 0;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &bytes, &length, &failure))
        return fail_with(error, "cannot read suppressions: %s", failure->message);
    g_autofree char *text = decode(bytes, length);
    if (!text)
        return fail_with(error, "%s is not a text file of leak:PATTERN lines", path);
    g_auto(GStrv) lines = split_lines(text);
    for (int i = 0; lines[i]; i++) {
        char *comment = strstr(g_strdelimit(lines[i], "\t", ' '), " #");
        if (comment)
            *comment = '\0';
        const char *line = g_strstrip(lines[i]);
        if (!*line || *line == '#')
            continue;
        g_auto(GStrv) halves = g_strsplit(line, ":", 2);
        if (g_ascii_strcasecmp(g_strstrip(halves[0]), "leak") != 0 || !halves[1] ||
            !*g_strstrip(halves[1]))
            return fail_with(error, "%s, line %d: expected leak:PATTERN, but found '%.80s'", path,
                             i + 1, line);
        add_pattern(selection, halves[1]);
    }
    return true;
}

static int match_text(const GPtrArray *suppressions, const char *text)
{
    for (guint i = 0; text && i < suppressions->len; i++)
        if (g_pattern_spec_match_string(((struct suppression *)suppressions->pdata[i])->matcher,
                                        text))
            return (int)i;
    return UNKNOWN;
}

static int match_frame(const GPtrArray *suppressions, const struct frame *frame)
{
    // The short name also serves for a stripped frame, as MODULE+0xOFFSET.
    g_autofree char *name = frame_bare_name(frame);
    const char *texts[] = {frame->function, name, frame->file, frame->module};
    int index = UNKNOWN;
    for (size_t i = 0; index == UNKNOWN && i < G_N_ELEMENTS(texts); i++)
        index = match_text(suppressions, texts[i]);
    return index;
}

static int match_stack(const GPtrArray *suppressions, const struct process *process, int64_t id,
                       GHashTable *matches)
{
    g_autofree struct stack *stack = process_stack(process, id);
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

int suppression_find(const GPtrArray *suppressions, const struct site *site, GHashTable *matches)
{
    int index = match_text(suppressions, site->acquirer);
    if (index == UNKNOWN)
        index = match_stack(suppressions, site->process, site->stack, matches);
    if (index != UNKNOWN || !site->handles)
        return index;
    // A finding may name a pool's last user instead of its opener, so that must be a way to hide
    // it.
    for (guint i = 0; i < site->handles->len; i++) {
        const struct handle *handle = site->handles->pdata[i];
        index = match_stack(suppressions, site->process, handle->use_stack, matches);
        if (index == UNKNOWN)
            break;
    }
    return index;
}
