#include "support/settings.h"

#include "ledger/plan.h"
#include "support/follow.h"
#include "support/units.h"

#include <string.h>

enum { MIN_RECORDING_BYTES = 256 << 10 };

const char *const heap_mode_names[] = {
    [HEAP_EXACT] = "exact", [HEAP_SAMPLED] = "sampled", [HEAP_OFF] = "off"};

static bool parse_switch(const char *text, bool *value, GError **error)
{
    static const char *const on[] = {"1", "true", "yes", "on", NULL};
    static const char *const off[] = {"0", "false", "no", "off", NULL};
    g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
    *value = g_strv_contains(on, word);
    return *value || g_strv_contains(off, word) ||
           fail_with(error, "'%s' is neither 1 nor 0", text);
}

static bool parse_output(struct settings *settings, const char *text, GError **error)
{
    if (!*text)
        return fail_with(error, "the file name is empty");
    g_free(settings->output);
    settings->output = g_strdup(text);
    return true;
}

static bool parse_tick(struct settings *settings, const char *text, GError **error)
{
    int64_t us = 0;
    if (!parse_duration(text, 0, &us, error))
        return false;
    if (us < SETTINGS_MIN_TICK_US || us > G_TIME_SPAN_DAY)
        return fail_with(error, "a tick of '%s' is out of range; give one from 10ms to 1d", text);
    settings->tick_us = us;
    return true;
}

static bool parse_old_after(struct settings *settings, const char *text, GError **error)
{
    return parse_duration(text, 0, &settings->old_after_us, error) &&
           (settings->old_after_us > 0 || fail_with(error, "the age must be more than zero"));
}

static bool parse_heap(struct settings *settings, const char *text, GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    for (enum heap_mode mode = HEAP_EXACT; mode <= HEAP_OFF; mode++) {
        if (g_ascii_strcasecmp(word, heap_mode_names[mode]) == 0) {
            settings->heap = mode;
            return true;
        }
    }
    return fail_with(error, "'%s' is not a heap mode; give exact, sampled or off", text);
}

static bool parse_labels(struct settings *settings, const char *text, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) labels = g_strsplit(valid, ",", -1);
    for (char **label = labels; *label; label++) {
        if (!*g_strstrip(*label))
            continue;
        char *equals = strchr(*label, '=');
        if (!equals || equals == *label)
            return fail_with(error, "'%s' is not a label; give KEY=VALUE, without commas", *label);
        g_hash_table_insert(settings->labels, g_strchomp(g_strndup(*label, equals - *label)),
                            g_strchug(g_strdup(equals + 1)));
    }
    return true;
}

static bool parse_sql_literals(struct settings *settings, const char *text, GError **error)
{
    return parse_switch(text, &settings->sql_literals, error);
}

static bool parse_arguments(struct settings *settings, const char *text, GError **error)
{
    return parse_switch(text, &settings->arguments, error);
}

static bool parse_max_size(struct settings *settings, const char *text, GError **error)
{
    int64_t bytes = 0;
    if (!parse_size(text, &bytes, error))
        return false;
    if (bytes < MIN_RECORDING_BYTES)
        return fail_with(error, "'%s' is too small for a recording; give at least 256k", text);
    settings->max_bytes = bytes;
    return true;
}

static bool parse_scan_at_exit(struct settings *settings, const char *text, GError **error)
{
    bool always = false;
    if (!parse_switch(text, &always, error))
        return false;
    settings->scan_at_exit = always ? EXIT_SCAN_ALWAYS : EXIT_SCAN_NEVER;
    return true;
}

static bool parse_scan_every(struct settings *settings, const char *text, GError **error)
{
    g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
    int64_t us = SETTINGS_SCAN_NEVER;
    if (!g_str_equal(word, "never") && !parse_duration(text, 0, &us, error))
        return false;
    if (us == 0)
        return fail_with(error, "the interval must be more than zero, or 'never'");
    settings->scan_every_us = us;
    return true;
}

static bool parse_follow(struct settings *settings, const char *text, GError **error)
{
    g_clear_pointer(&settings->followed, g_ptr_array_unref);
    return (settings->followed = follow_parse(text, error));
}

static bool parse_lasting(struct settings *settings, const char *text, GError **error)
{
    return parse_duration(text, 0, &settings->duration_us, error) &&
           (settings->duration_us > 0 || fail_with(error, "the duration must be more than zero"));
}

static bool parse_quiet(struct settings *settings, const char *text, GError **error)
{
    return parse_switch(text, &settings->quiet, error);
}

const struct setting setting_table[] = {
    {"output", 'o', "TENURE_OUTPUT", "FILE",
     "Record into FILE, adding to it if it exists (default: tenure.PROGRAM.PID.db, or "
     "tenure.HOST.db for a standing recorder)",
     parse_output},
    {"tick", 0, "TENURE_TICK", "DURATION", "Time between observations, 10ms or more (default: 1s)",
     parse_tick},
    {"old-after", 0, "TENURE_OLD_AFTER", "DURATION",
     "Age at which a handle is old (default: 15 ticks)", parse_old_after},
    {"heap", 0, "TENURE_HEAP", "exact|sampled|off",
     "Count every allocation, a sample of them, or none (default: exact)", parse_heap},
    {"follow", 0, FOLLOW_VARIABLE, "ACQUIRE/RELEASE|FILE",
     "Count as leases what these functions hand out and take back; repeatable", parse_follow,
     .repeatable = true, .expand = follow_expand},
    {"label", 0, "TENURE_LABEL", "KEY=VALUE", "Label the processes, as in shard=1; repeatable",
     parse_labels, .repeatable = true},
    {"sql-literals", 0, "TENURE_SQL_LITERALS", NULL,
     "Keep the literals in SQL instead of replacing them with ?", parse_sql_literals},
    {"arguments", 0, "TENURE_ARGUMENTS", NULL,
     "Keep whole command lines, with any secrets that they hold", parse_arguments},
    {"max-size", 0, "TENURE_MAX_SIZE", "SIZE",
     "Delete ended processes and thin history to stay under SIZE, such as 100M", parse_max_size},
    {"scan-at-exit", 0, "TENURE_SCAN_AT_EXIT", NULL,
     "Scan for lost blocks at exit, however large the heap (default: up to 32 MB)",
     parse_scan_at_exit},
    {"scan-every", 0, "TENURE_SCAN_EVERY", "DURATION|never",
     "Scan for lost blocks this often (default: after 6s, then ever more rarely)",
     parse_scan_every},
    {"duration", 0, "TENURE_DURATION", "DURATION",
     "Detach after this long, such as 10m, and leave the program running", parse_lasting},
    {"quiet", 'q', "TENURE_QUIET", NULL, "Print nothing but errors", parse_quiet},
    {0},
};

struct settings *settings_new(void)
{
    struct settings *settings = g_new0(struct settings, 1);
    settings->tick_us = G_TIME_SPAN_SECOND;
    settings->labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return settings;
}

void settings_free(struct settings *settings)
{
    g_free(settings->output);
    g_hash_table_unref(settings->labels);
    g_clear_pointer(&settings->followed, g_ptr_array_unref);
    g_free(settings);
}

bool settings_read_environment(struct settings *settings, char **environment, GError **error)
{
    bool valid = true;
    for (const struct setting *setting = setting_table; setting->option; setting++) {
        const char *text = g_environ_getenv(environment, setting->variable);
        g_autoptr(GError) cause = NULL;
        if (text && *text && !setting->parse(settings, text, &cause) && valid)
            valid = fail_with(error, "%s: %s", setting->variable, cause->message);
    }
    return valid;
}

uint32_t settings_old_after_ticks(const struct settings *settings)
{
    if (!settings->old_after_us)
        return SETTINGS_OLD_AFTER_TICKS;
    int64_t ticks = (settings->old_after_us + settings->tick_us - 1) / settings->tick_us;
    return MIN(ticks, INT32_MAX);
}
