#include "text/words.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

G_GNUC_PRINTF(1, 2) static struct words words_printf(const char *format, ...)
{
    struct words words;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(words.text, sizeof words.text, format, arguments);
    va_end(arguments);
    return words;
}

// At most three digits, and one of the seven `units`.
static struct words scaled(double value, double step, const char *const units[7])
{
    int unit = 0;
    for (; fabs(value) >= 999.5 && unit < 6; unit++)
        value /= step;
    return words_printf("%.*f%s", unit > 0 && fabs(value) < 9.95, value, units[unit]);
}

struct words words_bytes(double bytes)
{
    static const char *const units[] = {" B", " KB", " MB", " GB", " TB", " PB", " EB"};
    return scaled(bytes, 1024, units);
}

struct words words_short_count(double count)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P", "E"};
    return scaled(count, 1000, units);
}

struct words words_count(int64_t count)
{
    struct words digits = words_printf("%" PRId64, count);
    struct words words = {0};
    char *out = words.text;
    size_t left = strlen(digits.text);
    for (const char *digit = digits.text; *digit; digit++) {
        *out++ = *digit;
        if (--left && left % 3 == 0 && *digit != '-')
            *out++ = ',';
    }
    return words;
}

struct words words_counted(int64_t count, const char *singular, const char *plural)
{
    return words_printf("%s %s", words_count(count).text, count == 1 ? singular : plural);
}

struct words words_holding(enum kind kind, int64_t live, int64_t bytes)
{
    const struct kind_traits *traits = &kind_traits[kind];
    struct words count = words_counted(live, traits->singular, traits->plural);
    if (!traits->sized)
        return count;
    return words_printf("%s in %s", words_bytes((double)bytes).text, count.text);
}

static struct words two_units(double small_units, int per_large, const char *large,
                              const char *small)
{
    double rest = fmod(round(small_units), per_large);
    double whole = (round(small_units) - rest) / per_large;
    if (rest == 0 || whole >= 100)
        return words_printf("%.0f %s", whole, large);
    return words_printf("%.0f %s %.0f %s", whole, large, rest, small);
}

struct words words_amount(enum kind kind, int64_t amount)
{
    return words_use(kind_traits[kind].sized ? RESOURCE_MEMORY : RESOURCE_DESCRIPTORS, amount);
}

struct words words_use(enum resource resource, int64_t amount)
{
    if (!resource_traits[resource].counted)
        return words_bytes((double)amount);
    return amount < 1000000 ? words_count(amount) : words_short_count((double)amount);
}

struct words words_percent(int64_t part, int64_t whole)
{
    double percent = whole > 0 ? 100.0 * (double)part / (double)whole : 0;
    if (percent > 0 && percent < 1)
        return words_printf("<1%%");
    return words_printf("%.0f%%", part < whole ? fmin(percent, 99) : percent);
}

struct words words_duration(double seconds)
{
    if (seconds <= 0)
        return words_printf("0 s");
    if (seconds < 0.9995)
        return words_printf("%.0f ms", seconds * 1000);
    if (seconds < 119.5)
        return words_printf("%.*f s", seconds < 9.95, seconds);
    if (seconds < 59.5 * 60)
        return words_printf("%.0f min", seconds / 60);
    if (seconds < 48 * 3600 - 30)
        return two_units(seconds / 60, 60, "h", "min");
    return two_units(seconds / 3600, 24, "d", "h");
}

struct words words_rate(enum kind kind, double live_per_hour, double bytes_per_hour)
{
    bool sized = kind_traits[kind].sized;
    double rate = sized ? bytes_per_hour : live_per_hour;
    const char *sign = rate < 0 ? "-" : "+";
    rate = fabs(rate);
    if (sized)
        return words_printf("%s%s/h", sign, words_bytes(rate).text);
    if (rate < 9.95)
        return words_printf("%s%.1f/h", sign, rate);
    double step = rate < 1000 ? 1 : pow(10, floor(log10(rate)) - 2); // Three digits are plenty.
    rate = round(rate / step) * step;
    if (rate >= 1e6) // An M would read as megabytes.
        return words_printf("%s%.*f million/h", sign, rate < 1e7, rate / 1e6);
    return words_printf("%s%s/h", sign, words_count(llround(rate)).text);
}

struct words words_time(int64_t at)
{
    struct words words = {0};
    time_t seconds = at / G_USEC_PER_SEC;
    struct tm local;
    if (!localtime_r(&seconds, &local) || !strftime(words.text, sizeof words.text, "%F %T", &local))
        return words_printf("an unknown time");
    return words;
}
