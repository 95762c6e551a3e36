// The server is a program of its own, serve/main.c: its HTTP library brings in GnuTLS, and loading
// that would slow every other command down.
#include "cli/command.h"
#include "cli/tree.h"
#include "model/selection.h"
#include "serve/options.h"

static char **typed_words;

static char **remember_words(char **words)
{
    typed_words = words;
    return g_strdupv(words);
}

static int become_server(char **arguments G_GNUC_UNUSED, GError **error)
{
    return tree_execute("lib/tenure/tenure-serve", typed_words, error);
}

COMMAND(serve, .order = 80, .arguments = "[TARGET...]",
        .summary = "Serve Prometheus metrics and pprof profiles over HTTP",
        .description = "It answers /metrics and /debug/pprof/heap. With no TARGET it finds the "
                       "monitored processes by itself; a directory is read again for each request.",
        .options = serve_option_table, .more_options = selection_process_options,
        .translate = remember_words, .run = become_server);
