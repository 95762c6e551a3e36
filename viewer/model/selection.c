// The options that fill a selection.
#include "model/selection.h"

#include "support/units.h"

#include <string.h>

struct selection selection_given;

static GDateTime *parse_clock(const char *text)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) now = g_date_time_new_now(zone);
    g_autofree char *today = g_date_time_format(now, "%F ");
    const char *colon = strchr(text, ':');
    bool dated = colon - text > 2;
    const char *prefix = dated ? "" : today;
    const char *seconds = strchr(colon + 1, ':') ? "" : ":00";
    g_autofree char *whole = g_strconcat(prefix, colon - text == 1 ? "0" : "", text, seconds, NULL);
    return g_date_time_new_from_iso8601(whole, zone);
}

bool moment_parse(const char *text, struct moment *moment, GError **error)
{
    g_autofree char *word = g_strstrip(g_ascii_strup(text, -1));
    bool parsed = false;
    if (strchr(word, ':')) {
        g_autoptr(GDateTime) time = parse_clock(word);
        parsed = time != NULL;
        if (time)
            *moment = (struct moment){MOMENT_CLOCK, g_date_time_to_unix(time) * G_USEC_PER_SEC +
                                                        g_date_time_get_microsecond(time)};
    } else {
        moment->from = *word == '-' ? MOMENT_BEFORE_END : MOMENT_AFTER_START;
        parsed = parse_duration(word + (*word == '-' || *word == '+'), 0, &moment->us, NULL);
    }
    return parsed || fail_with(error,
                               "'%s' is not a moment; write 90s (after the start), -5m (before the "
                               "end), 14:30 (today) or '2026-03-01 14:30'",
                               text);
}

static gboolean take_moment(G_GNUC_UNUSED const char *option, const char *value,
                            G_GNUC_UNUSED void *data, GError **error)
{
    return moment_parse(value, &selection_given.moment, error);
}

static enum kind kind_typed(char *name)
{
    g_strstrip(name);
    if (kind_named(name) == KIND_NONE && *name && g_ascii_tolower(name[strlen(name) - 1]) == 's') {
        g_autofree char *singular = g_strndup(name, strlen(name) - 1);
        return kind_named(singular);
    }
    return kind_named(name);
}

static gboolean take_kinds(G_GNUC_UNUSED const char *option, const char *value,
                           G_GNUC_UNUSED void *data, GError **error)
{
    g_auto(GStrv) names = g_strsplit(*value ? value : " ", ",", -1);
    for (char **name = names; *name; name++) {
        enum kind kind = kind_typed(*name);
        if (kind != KIND_NONE) {
            selection_given.kinds |= 1U << kind;
            continue;
        }
        g_autoptr(GString) known = g_string_new(NULL);
        for (kind = KIND_HEAP; kind < KIND_COUNT; kind++)
            g_string_append_printf(known, "%s%s", known->len ? ", " : "", kind_traits[kind].name);
        return fail_with(error, "'%s' is not a kind; choose from %s", *name, known->str);
    }
    return true;
}

static gboolean take_age(G_GNUC_UNUSED const char *option, const char *value,
                         G_GNUC_UNUSED void *data, GError **error)
{
    int64_t us = 0;
    if (!parse_duration(value, 0, &us, error))
        return false;
    selection_given.older_than_s = (double)us / 1e6;
    return true;
}

static gboolean take_process(G_GNUC_UNUSED const char *option, const char *value,
                             G_GNUC_UNUSED void *data, G_GNUC_UNUSED GError **error)
{
    if (!selection_given.processes)
        selection_given.processes = g_ptr_array_new();
    g_ptr_array_add(selection_given.processes, g_strstrip(g_strdup(value)));
    return true;
}

static gboolean take_suppressions(G_GNUC_UNUSED const char *option, const char *value,
                                  G_GNUC_UNUSED void *data, GError **error)
{
    return selection_add_suppressions(&selection_given, value, error);
}

static gboolean take_app(G_GNUC_UNUSED const char *option, const char *value,
                         G_GNUC_UNUSED void *data, GError **error)
{
    g_autofree char *pattern = g_strstrip(g_strdup(value));
    if (!*pattern)
        return fail_with(error, "--app needs part of the name of a function, file or module");
    if (!selection_given.apps)
        selection_given.apps = g_ptr_array_new();
    g_ptr_array_add(selection_given.apps, g_steal_pointer(&pattern));
    return true;
}

enum { FIRST_SITE_OPTION = 1, FIRST_PROCESS_OPTION = 3 };

static const GOptionEntry options[] = {
    {"at", 0, 0, G_OPTION_ARG_CALLBACK, take_moment,
     "Go back to a moment: 90s after the start, -5m before the end, or a time", "MOMENT"},
    [FIRST_SITE_OPTION] = {"kind", 'k', 0, G_OPTION_ARG_CALLBACK, take_kinds,
                           "Only these kinds, such as heap,socket", "KINDS"},
    {"older-than", 0, 0, G_OPTION_ARG_CALLBACK, take_age,
     "Count only handles that are at least this old", "DURATION"},
    [FIRST_PROCESS_OPTION] =
        {"process", 'p', 0, G_OPTION_ARG_CALLBACK, take_process,
         "Only this pid, program, script, host or KEY=VALUE label; may be repeated", "WHICH"},
    {"suppressions", 's', 0, G_OPTION_ARG_CALLBACK, take_suppressions,
     "Hide the sites that match this LeakSanitizer or Valgrind file; may be repeated", "FILE"},
    {"app", 0, 0, G_OPTION_ARG_CALLBACK, take_app,
     "Your own code is in the functions, files or modules that match; may be repeated", "PATTERN"},
    {0},
};

const GOptionEntry *selection_options(void)
{
    return options;
}

const GOptionEntry *selection_site_options(void)
{
    return options + FIRST_SITE_OPTION;
}

const GOptionEntry *selection_process_options(void)
{
    return options + FIRST_PROCESS_OPTION;
}
