#include "serve/options.h"

#include "support/units.h"

#define DEFAULT_ADDRESS "127.0.0.1:9787"

struct serve_options serve_options = {DEFAULT_ADDRESS, 15 * G_TIME_SPAN_MINUTE};

static gboolean parse_linger(const char *spelling, const char *value, void *data G_GNUC_UNUSED,
                             GError **error)
{
    if (parse_duration(value, 0, &serve_options.linger_us, error))
        return true;
    g_prefix_error(error, "%s: ", spelling);
    return false;
}

const GOptionEntry serve_option_table[] = {
    {"listen", 'l', 0, G_OPTION_ARG_STRING, &serve_options.listen,
     "Listen there; port 0 takes a free one (default: " DEFAULT_ADDRESS ")", "ADDRESS:PORT"},
    {"linger", 0, 0, G_OPTION_ARG_CALLBACK, parse_linger,
     "Keep listing a process for this long after its end (default: 15m)", "DURATION"},
    {0},
};
