#include "commands/check/threshold.h"

#include "support/units.h"

#include <string.h>

static bool fail_for_kind(const char *name, GError **error)
{
    g_autoptr(GString) kinds = g_string_new(NULL);
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
        g_string_append_printf(kinds, "%s%s", kinds->len ? ", " : "", kind_traits[kind].name);
    return fail_with(error, "'%s' is not a kind; give one of %s", name, kinds->str);
}

static bool parse_one(struct threshold thresholds[KIND_COUNT], char *text, GError **error)
{
    char *amount = strchr(text, '=');
    if (!amount)
        return fail_with(error, "'%s' has no amount; give KIND=AMOUNT, as in socket=10", text);
    *amount++ = '\0';
    enum kind kind = kind_named(g_strstrip(text));
    if (kind == KIND_NONE)
        return fail_for_kind(text, error);
    struct threshold *threshold = &thresholds[kind];
    threshold->given = true;
    threshold->in_bytes =
        !g_ascii_string_to_signed(g_strstrip(amount), 10, 0, INT64_MAX, &threshold->amount, NULL);
    if (threshold->in_bytes && !kind_traits[kind].sized)
        return fail_with(error, "'%s' is not a number of %s; give one such as 10", amount,
                         kind_traits[kind].plural);
    return !threshold->in_bytes || parse_size(amount, &threshold->amount, error);
}

bool thresholds_parse(struct threshold thresholds[KIND_COUNT], char **texts, GError **error)
{
    for (; texts && *texts; texts++) {
        g_auto(GStrv) parts = g_strsplit(*texts, ",", -1);
        for (char **part = parts; *part; part++)
            if (!parse_one(thresholds, *part, error))
                return false;
    }
    return true;
}

bool threshold_admits(const struct threshold *threshold, int64_t live, int64_t bytes)
{
    return threshold->given && (threshold->in_bytes ? bytes : live) <= threshold->amount;
}
