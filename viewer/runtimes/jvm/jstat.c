#include "runtimes/jvm/jstat.h"

#include "runtimes/jvm/heap.h"
#include "text/terminal.h"

#include <math.h>

#define NAMED(text) ((size_t)(text))

static double counter(const struct stat_row *row, size_t name)
{
    return java_counter(row->sample, (const char *)name);
}

static double kilobytes(const struct stat_row *row, size_t name)
{
    return counter(row, name) / 1024;
}

// In jstat's own order of operations, so that it rounds the same way.
static double percent(const struct stat_row *row, size_t space)
{
    g_autofree char *used_name = g_strconcat((const char *)space, "U", NULL);
    g_autofree char *capacity_name = g_strconcat((const char *)space, "C", NULL);
    double capacity = counter(row, NAMED(capacity_name));
    return capacity > 0 ? (1 - (capacity - counter(row, NAMED(used_name))) / capacity) * 100 : NAN;
}

static double total_time(const struct stat_row *row, size_t unused G_GNUC_UNUSED)
{
    return java_collecting_s(row->sample);
}

#define COLUMN(name, width, decimals, figure)      \
    {                                              \
        name, width, decimals, figure, NAMED(name) \
    }

static const struct stat_column sizes[] = {
    COLUMN("S0C", 11, 1, kilobytes),
    COLUMN("S1C", 11, 1, kilobytes),
    COLUMN("S0U", 11, 1, kilobytes),
    COLUMN("S1U", 11, 1, kilobytes),
    COLUMN("EC", 12, 1, kilobytes),
    COLUMN("EU", 12, 1, kilobytes),
    COLUMN("OC", 12, 1, kilobytes),
    COLUMN("OU", 12, 1, kilobytes),
    COLUMN("MC", 10, 1, kilobytes),
    COLUMN("MU", 10, 1, kilobytes),
    COLUMN("CCSC", 9, 1, kilobytes),
    COLUMN("CCSU", 9, 1, kilobytes),
    {0},
};

static const struct stat_column utilisation[] = {
    COLUMN("S0", 6, 2, percent),
    COLUMN("S1", 6, 2, percent),
    COLUMN("E", 6, 2, percent),
    COLUMN("O", 6, 2, percent),
    COLUMN("M", 6, 2, percent),
    COLUMN("CCS", 6, 2, percent),
    {0},
};

static const struct stat_column collections[] = {
    COLUMN("YGC", 6, 0, counter),    COLUMN("YGCT", 9, 3, counter),
    COLUMN("FGC", 5, 0, counter),    COLUMN("FGCT", 9, 3, counter),
    COLUMN("CGC", 5, 0, counter),    COLUMN("CGCT", 9, 3, counter),
    COLUMN("GCT", 9, 3, total_time), {0},
};

static const struct stat_column capacities[] = {
    COLUMN("NGCMN", 12, 1, kilobytes), COLUMN("NGCMX", 12, 1, kilobytes),
    COLUMN("NGC", 12, 1, kilobytes),   COLUMN("S0C", 11, 1, kilobytes),
    COLUMN("S1C", 11, 1, kilobytes),   COLUMN("EC", 12, 1, kilobytes),
    COLUMN("OGCMN", 12, 1, kilobytes), COLUMN("OGCMX", 12, 1, kilobytes),
    COLUMN("OGC", 12, 1, kilobytes),   COLUMN("OC", 12, 1, kilobytes),
    COLUMN("MCMN", 10, 1, kilobytes),  COLUMN("MCMX", 10, 1, kilobytes),
    COLUMN("MC", 10, 1, kilobytes),    COLUMN("CCSMN", 9, 1, kilobytes),
    COLUMN("CCSMX", 9, 1, kilobytes),  COLUMN("CCSC", 9, 1, kilobytes),
    COLUMN("YGC", 6, 0, counter),      COLUMN("FGC", 5, 0, counter),
    COLUMN("CGC", 5, 0, counter),      {0},
};

static const struct stat_column classes[] = {
    COLUMN("Loaded", 6, 0, counter),   {"Bytes", 8, 1, kilobytes, NAMED("LoadedBytes")},
    COLUMN("Unloaded", 8, 0, counter), {"Bytes", 8, 1, kilobytes, NAMED("UnloadedBytes")},
    COLUMN("Time", 10, 2, counter),    {0},
};

static char *cause_of(const struct stat_row *row, const char *column)
{
    return terminal_safe(row ? java_cause(row->sample, column) ?: "-" : column);
}

static void print_causes(const struct stat_row *row)
{
    g_autofree char *last = cause_of(row, "LGCC");
    g_autofree char *current = cause_of(row, "GCC");
    printf(" %-20s %s", last, current);
}

static const struct stat_set jstat_sets[] = {
    {"class", NULL, GROUPS(classes), .of_counters = true},
    {"gccapacity", NULL, GROUPS(capacities), .of_counters = true},
    {"gc", NULL, GROUPS(sizes, collections), .of_counters = true},
    {"gccause", NULL, GROUPS(utilisation, collections), .of_counters = true,
     .print_rest = print_causes},
    {"gcutil", NULL, GROUPS(utilisation, collections), .of_counters = true},
};

// A JVM that has only just been launched has no counters yet.
static bool has_counters(const struct process *process)
{
    return java_last_counters(process) ||
           (process->state == PROCESS_RUNNING && g_str_equal(process->name, "java") &&
            !process_limit(process, RESOURCE_OBJECTS));
}

const struct stat_set *jstat_set_for(const struct process *process, const struct stat_set *set)
{
    for (size_t i = 0; i < G_N_ELEMENTS(jstat_sets); i++)
        if (g_strcmp0(jstat_sets[i].name, set->name) == 0 && has_counters(process))
            return &jstat_sets[i];
    return set;
}
