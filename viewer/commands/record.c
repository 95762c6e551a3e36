#include "cli/command.h"
#include "cli/output.h"
#include "cli/tree.h"
#include "commands/run/options.h"
#include "support/address_file.h"
#include "support/client.h"
#include "support/settings.h"

enum { PATIENCE_MS = 30000, POLL_US = 20000 };

static char *address_file;
static gboolean only_wait;

static const GOptionEntry options[] = {
    {"address-file", 'a', 0, G_OPTION_ARG_FILENAME, &address_file,
     "Keep the recorder's address in FILE (default: the recording's name plus .env)", "FILE"},
    {"wait", 0, 0, G_OPTION_ARG_NONE, &only_wait,
     "Start nothing: wait up to 30 s for that recorder to be ready"},
    {0},
};

// Each program chooses its own heap mode.
static const GOptionEntry *setting_options(void)
{
    return run_options_except((const char *[]){"heap", "follow", "suppressions", "app", NULL});
}

static bool is_ready(GError **error)
{
    struct control_address address;
    if (!address_file_read(address_file, &address, error))
        return false;
    g_autofree char *recording =
        client_request(address.name, (struct control_request){.type = REQUEST_RECORDING}, NULL,
                       PATIENCE_MS, error);
    return recording != NULL;
}

static int wait_until_ready(GError **error)
{
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_MS * G_TIME_SPAN_MILLISECOND;
    while (!is_ready(error)) {
        if (!g_error_matches(*error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
            return EXIT_TROUBLE;
        g_clear_error(error);
        if (g_get_monotonic_time() > deadline_us)
            return cli_fail(error, "no recorder stands at %s; start one with 'tenure record'",
                            address_file);
        g_usleep(POLL_US);
    }
    return 0;
}

static int record(char **arguments G_GNUC_UNUSED, GError **error)
{
    g_autoptr(Settings) settings = settings_new();
    if (!settings_read_environment(settings, environ, error))
        return EXIT_TROUBLE;
    if (!settings->output)
        settings->output = g_strdup_printf("tenure.%s.db", g_get_host_name());
    if (!address_file)
        address_file = g_strconcat(settings->output, ".env", NULL);
    if (only_wait)
        return wait_until_ready(error);
    g_setenv("TENURE_OUTPUT", settings->output, true);
    return tree_execute("lib/tenure/tenure-recorder",
                        (char *[]){"tenure-recorder", "--standing", address_file, NULL}, error);
}

COMMAND(record, .order = 75, .summary = "Run a standing recorder for a host or a pod",
        .description = "It records every preloaded program that is given the variable in its "
                       "address file, until SIGTERM or SIGINT. Its settings and labels are their "
                       "defaults. The recording is tenure.HOST.db unless -o names one.",
        .options = options, .more_options = setting_options, .run = record);
