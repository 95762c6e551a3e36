#include "commands/run/options.h"

#include "model/selection.h"
#include "support/settings.h"

#include <string.h>

// `spelling` is "--output" or "-o".
static const struct setting *setting_spelt(const char *spelling)
{
    const struct setting *setting = setting_table;
    while (spelling[1] != setting->short_option && strcmp(spelling + 2, setting->option) != 0)
        setting++;
    return setting;
}

static gboolean export_setting(const char *spelling, const char *value, void *data G_GNUC_UNUSED,
                               GError **error)
{
    const struct setting *setting = setting_spelt(spelling);
    g_autofree char *text = setting->expand ? setting->expand(value, error)
                                            : g_strdup(setting->placeholder ? value : "1");
    g_autoptr(Settings) trial = settings_new();
    if (!text || !setting->parse(trial, text, error)) {
        g_prefix_error(error, "%s: ", spelling);
        return false;
    }
    const char *earlier = setting->repeatable ? g_getenv(setting->variable) : NULL;
    g_autofree char *joined = earlier ? g_strjoin(",", earlier, text, NULL) : g_strdup(text);
    return g_setenv(setting->variable, joined, true);
}

const GOptionEntry *run_options(void)
{
    static GArray *options;
    if (!options) {
        options = g_array_new(true, true, sizeof(GOptionEntry));
        for (const struct setting *setting = setting_table; setting->option; setting++) {
            GOptionEntry entry = {
                .long_name = setting->option,
                .short_name = setting->short_option,
                .flags = setting->placeholder ? G_OPTION_FLAG_NONE : G_OPTION_FLAG_NO_ARG,
                .arg = G_OPTION_ARG_CALLBACK,
                .arg_data = export_setting,
                .description = setting->help,
                .arg_description = setting->placeholder,
            };
            g_array_append_val(options, entry);
        }
        for (const GOptionEntry *shared = selection_options(); shared->long_name; shared++)
            if (g_strv_contains((const char *[]){"suppressions", "app", NULL},
                                shared->long_name)) // For the summary.
                g_array_append_vals(options, shared, 1);
    }
    return &g_array_index(options, GOptionEntry, 0);
}

const GOptionEntry *run_options_except(const char *const *unwanted)
{
    GArray *options = g_array_new(true, true, sizeof(GOptionEntry));
    for (const GOptionEntry *option = run_options(); option->long_name; option++)
        if (!g_strv_contains(unwanted, option->long_name))
            g_array_append_vals(options, option, 1);
    return (GOptionEntry *)g_array_free(options, false);
}
