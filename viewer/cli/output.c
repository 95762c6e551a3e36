#include "cli/output.h"

#include "cli/command.h"

#include <errno.h>
#include <stdio.h>

int cli_fail(GError **error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_propagate_error(error,
                      g_error_new_valist(G_OPTION_ERROR, G_OPTION_ERROR_FAILED, format, values));
    va_end(values);
    return EXIT_TROUBLE;
}

void cli_say(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    for (char *c = message; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = '?';
    fprintf(stderr, "tenure: %s\n", message);
}

bool cli_flush(GError **error)
{
    int cause = fflush(stdout) == 0 ? 0 : errno;
    if (!ferror(stdout))
        return true;
    cli_fail(error, "cannot write to standard output: %s; send it somewhere else",
             cause ? g_strerror(cause) : "a write failed");
    return false;
}
