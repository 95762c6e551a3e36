// What frames are called, in full and on a screen.
#include "model/private.h"

#include "text/terminal.h"

#include <inttypes.h>
#include <string.h>

static const char ELLIPSIS[] = "…";

const char *path_tail(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *frame_name(const struct frame *frame)
{
    if (frame->function)
        return g_strdup(frame->function);
    if (!frame->module)
        return g_strdup("[generated code]");
    return g_strdup_printf("%s+0x%" PRIx64, frame->module_name, frame->address);
}

char *frame_place(const struct frame *frame)
{
    if (frame->file && frame->line > 0)
        return g_strdup_printf("%s:%d", path_tail(frame->file), frame->line);
    if (frame->file)
        return g_strdup(path_tail(frame->file));
    return g_strdup(frame->function && frame->module ? frame->module_name : "");
}

static void drop_parameters(char *name)
{
    char *clone = strstr(name, " [clone ");
    if (clone)
        *clone = '\0';
    char *close = strrchr(name, ')');
    if (!close || g_str_has_suffix(name, "operator()") ||
        !g_strv_contains((const char *[]){"", " const", " &", " &&", " const &", NULL}, close + 1))
        return;
    int open = 0;
    for (char *at = close; at > name; at--) {
        open += (*at == ')') - (*at == '(');
        if (open == 0) {
            *at = '\0';
            return;
        }
    }
}

char *frame_bare_name(const struct frame *frame)
{
    char *name = frame_name(frame);
    drop_parameters(name);
    return name;
}

// The length of "operator<<" and its like, whose signs are not brackets. Zero for anything else.
static size_t operator_length(const char *name, const char *at)
{
    if (!g_str_has_prefix(at, "operator") ||
        (at > name && (g_ascii_isalnum(at[-1]) || at[-1] == '_')))
        return 0;
    const char *sign = at + strlen("operator");
    size_t length = g_str_has_prefix(sign, "()") ? 2 : strspn(sign, "<>=-");
    return sign - at + length + (sign[length] == ' ');
}

// The bracket that closes the one at `open`, or NULL.
static const char *closing(const char *open)
{
    int nesting = 0;
    for (const char *at = open; *at; at++) {
        at += operator_length(open, at);
        if (!*at)
            break;
        bool arrow = *at == '>' && at[-1] == '-';
        nesting += (*at == '<' || *at == '(') - ((*at == '>' && !arrow) || *at == ')');
        if (nesting == 0)
            return at;
    }
    return NULL;
}

// Only brackets that follow a name are emptied. Others are the name: Rust's "<Shard as Drop>",
// Java's "<init>" and "(anonymous namespace)".
char *frame_short_name(const struct frame *frame)
{
    g_autofree char *name = frame_bare_name(frame);
    if (!frame->function)
        return g_steal_pointer(&name);
    GString *text = g_string_new(NULL);
    for (const char *at = name; *at; at++) {
        size_t length = operator_length(name, at);
        g_string_append_len(text, at, (gssize)length);
        if (!*(at += length))
            break;
        bool follows_name = at > name && (length > 0 || !strchr(":.<& ", at[-1]));
        const char *end = follows_name && strchr("<(", *at) ? closing(at) : NULL;
        if (end) {
            g_string_append_printf(text, "%c%s%c", *at, end > at + 1 ? ELLIPSIS : "", *end);
            at = g_str_has_prefix(end + 1, " const::") ? end + strlen(" const") : end;
        } else if (g_str_has_prefix(at, "[abi:") && strchr(at, ']')) {
            at = strchr(at, ']');
        } else {
            g_string_append_c(text, *at);
        }
    }
    return g_string_free(text, false);
}

char *frame_name_within(const struct frame *frame, int columns)
{
    g_autofree char *whole = frame_short_name(frame);
    g_autofree char *name = terminal_safe(whole);
    const char *separator = strstr(name, "::") ? "::" : frame->address == UNKNOWN ? "." : NULL;
    const char *rest = name;
    while (separator && terminal_text_columns(rest) + (rest > name) > columns) {
        const char *next = *rest ? strstr(rest + 1, separator) : NULL;
        if (!next)
            break;
        rest = next;
    }
    g_autofree char *shorter = g_strconcat(rest > name ? ELLIPSIS : "", rest, NULL);
    return terminal_fit(shorter, columns);
}

static char *with_place(const char *name, const char *place)
{
    return *place ? g_strdup_printf("%s (%s)", name, place) : g_strdup(name);
}

char *frame_location(const struct frame *frame)
{
    g_autofree char *name = frame_short_name(frame);
    g_autofree char *place = frame_place(frame);
    return with_place(name, place);
}

char *frame_location_within(const struct frame *frame, int columns)
{
    enum { LEAST_OF_NAME = 8 };
    g_autofree char *raw = frame_place(frame);
    g_autofree char *place = terminal_safe(raw);
    int room = columns - (*place ? terminal_text_columns(place) + (int)strlen(" ()") : 0);
    g_autofree char *name = frame_name_within(frame, MAX(room, LEAST_OF_NAME));
    return with_place(name, place);
}
