#include "support/units.h"

#include <string.h>

struct unit {
    const char *spellings[6];
    int64_t factor;
};

static bool parse_quantity(const char *text, const struct unit *units, int64_t bare_factor,
                           int64_t *quantity)
{
    g_autofree char *clean = g_strstrip(g_ascii_strdown(text, -1));
    char *suffix = NULL;
    double number = g_ascii_strtod(clean, &suffix);
    if (suffix == clean || suffix != clean + strspn(clean, "0123456789."))
        return false;
    g_strchug(suffix);
    int64_t factor = *suffix ? 0 : bare_factor;
    for (; units->factor; units++)
        if (g_strv_contains(units->spellings, suffix))
            factor = units->factor;
    bool bare_zero = number == 0 && !*suffix;
    number *= (double)factor;
    if ((!factor && !bare_zero) || number > 0x1p62)
        return false;
    *quantity = (int64_t)(number + 0.5);
    return true;
}

bool parse_duration(const char *text, int64_t bare_unit_us, int64_t *us, GError **error)
{
    static const struct unit units[] = {
        {{"us"}, 1},
        {{"ms", "msec"}, G_TIME_SPAN_MILLISECOND},
        {{"s", "sec", "second", "seconds"}, G_TIME_SPAN_SECOND},
        {{"m", "min", "minute", "minutes"}, G_TIME_SPAN_MINUTE},
        {{"h", "hour", "hours"}, G_TIME_SPAN_HOUR},
        {{"d", "day", "days"}, G_TIME_SPAN_DAY},
        {{0}},
    };
    return parse_quantity(text, units, bare_unit_us, us) ||
           fail_with(error,
                     "'%s' is not a duration; give a number and a unit, such as 100ms, 1s or 5m",
                     text);
}

bool parse_size(const char *text, int64_t *bytes, GError **error)
{
    static const struct unit units[] = {
        {{"b"}, 1},
        {{"k", "kb", "kib", "ki"}, 1LL << 10},
        {{"m", "mb", "mib", "mi"}, 1LL << 20},
        {{"g", "gb", "gib", "gi"}, 1LL << 30},
        {{"t", "tb", "tib", "ti"}, 1LL << 40},
        {{0}},
    };
    return parse_quantity(text, units, 1, bytes) ||
           fail_with(error, "'%s' is not a size; give one such as 512k, 100M or 2g", text);
}
