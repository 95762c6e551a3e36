#include "commands/stat/columns.h"

#include "text/terminal.h"

#include <math.h>

#define FIELD(name) offsetof(struct sample, name)
#define LIVE(kind) FIELD(kinds[kind].live)
#define OLD(kind) FIELD(kinds[kind].old)

static const double KB = 1024;

static double field_of(const struct sample *sample, size_t field)
{
    int64_t value = G_STRUCT_MEMBER(int64_t, sample, field);
    return value == UNKNOWN ? NAN : (double)value;
}

static double count(const struct stat_row *row, size_t field)
{
    return field_of(row->sample, field);
}

static double kilobytes(const struct stat_row *row, size_t field)
{
    return count(row, field) / KB;
}

// A heap that is not followed is unknown, not empty.
static double heap_count(const struct stat_row *row, size_t field)
{
    return process_sees_heap(row->process) ? count(row, field) : NAN;
}

static double heap_kilobytes(const struct stat_row *row, size_t field)
{
    return heap_count(row, field) / KB;
}

static double heap_rate(const struct stat_row *row, size_t field)
{
    int64_t since = row->earlier ? row->earlier->observed_at : row->process->started_at;
    double seconds = (double)(row->sample->observed_at - since) / G_USEC_PER_SEC;
    double before = row->earlier ? field_of(row->earlier, field) : 0;
    return seconds > 0 ? (heap_count(row, field) - before) / KB / seconds : NAN;
}

static double percent(double used, int64_t limit)
{
    return limit > 0 ? 100 * used / (double)limit : NAN;
}

static double heap_percent(const struct stat_row *row, size_t field)
{
    return percent(heap_count(row, field), row->memory_limit);
}

static double memory_percent(const struct stat_row *row, size_t field)
{
    return percent(count(row, field), row->memory_limit);
}

static double descriptor_percent(const struct stat_row *row, size_t field)
{
    const struct limit *limit = process_limit(row->process, RESOURCE_DESCRIPTORS);
    return percent(count(row, field), limit ? limit->maximum : UNKNOWN);
}

static double scans(const struct stat_row *row, size_t in_seconds)
{
    double total = 0;
    for (guint i = 0; i < row->process->scans->len; i++) {
        const struct scan *scan = &g_array_index(row->process->scans, struct scan, i);
        if (scan->tick <= row->sample->tick)
            total += in_seconds ? (double)scan->duration_us / G_USEC_PER_SEC : 1;
    }
    return total;
}

static double uptime(const struct stat_row *row, size_t unused G_GNUC_UNUSED)
{
    return (double)(row->sample->observed_at - row->process->started_at) / G_USEC_PER_SEC;
}

static const struct stat_column timestamp[] = {{"Timestamp", 9, 1, uptime}, {0}};

static const struct stat_column generations[] = {
    {"EU", 9, 1, heap_kilobytes, FIELD(eden_bytes)},
    {"SU", 9, 1, heap_kilobytes, FIELD(survivor_bytes)},
    {"OU", 10, 1, heap_kilobytes, FIELD(old_bytes)},
    {0},
};

static const struct stat_column allocation[] = {
    {"ALLOC", 10, 1, heap_rate, FIELD(allocated_bytes)},
    {0},
};

static const struct stat_column growth[] = {
    {"PROMO", 8, 1, heap_rate, FIELD(promoted_bytes)},
    {"RSS", 10, 1, kilobytes, FIELD(rss)},
    {0},
};

static const struct stat_column utilisation[] = {
    {"E", 6, 2, heap_percent, FIELD(eden_bytes)},
    {"S", 6, 2, heap_percent, FIELD(survivor_bytes)},
    {"O", 6, 2, heap_percent, FIELD(old_bytes)},
    {"MEM", 6, 2, memory_percent, FIELD(memory_used)},
    {"FD", 6, 2, descriptor_percent, FIELD(descriptors)},
    {0},
};

static const struct stat_column collections[] = {
    {"FGC", 5, 0, scans, false},
    {"FGCT", 8, 3, scans, true},
    {0},
};

static const struct stat_column common_handles[] = {
    {"FILE", 5, 0, count, LIVE(KIND_FILE)},
    {"SOCK", 5, 0, count, LIVE(KIND_SOCKET)},
    {"STMT", 7, 0, count, LIVE(KIND_STATEMENT)},
    {0},
};

static struct stat_column all_handles[2 * KIND_COUNT];

__attribute__((constructor)) static void list_all_handles(void)
{
    struct stat_column *column = all_handles;
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++, column += 2) {
        const struct kind_traits *traits = &kind_traits[kind];
        column[0] = column[1] =
            (struct stat_column){traits->column, traits->column_width, 0,
                                 kind == KIND_HEAP ? heap_count : count, LIVE(kind)};
        column[1].name = g_strconcat("O", traits->column, NULL);
        column[1].argument = OLD(kind);
    }
}

const struct stat_set stat_sets[] = {
    {"class", "For a JVM, the classes that it has loaded and unloaded"},
    {"gc", "Generations in KB, allocation and promotion in KB/s, RSS and scans",
     GROUPS(generations, allocation, growth, collections)},
    {"gccapacity", "For a JVM, the sizes of its generations and their bounds"},
    {"gccause", "As -gcutil, with the site that feeds the old generation most",
     GROUPS(utilisation, collections), .with_cause = true},
    {"gcutil", "Generations, memory and descriptors as percentages of their limits",
     GROUPS(utilisation, collections)},
    {"handles", "Live and old handles of each kind", GROUPS(all_handles)},
    {NULL, NULL, GROUPS(generations, growth, common_handles)},
};

// With no row, prints the names.
static void print_group(const struct stat_column *column, const struct stat_row *row, bool first)
{
    for (; column->name; column++, first = false) {
        if (!first)
            putchar(' ');
        double figure = row ? column->figure(row, column->argument) : NAN;
        if (isnan(figure))
            printf("%*s", column->width, row ? "-" : column->name);
        else
            printf("%*.*f", column->width, column->decimals, figure);
    }
}

void stat_print_row(const struct stat_set *set, bool with_time, const struct stat_row *row)
{
    if (with_time)
        print_group(timestamp, row, true);
    for (size_t i = 0; set->groups[i]; i++)
        print_group(set->groups[i], row, i == 0 && !with_time);
    if (set->with_cause) {
        g_autofree char *cause = terminal_safe(row ? row->cause : "SITE");
        printf(" %s", *cause ? cause : "-");
    }
    if (set->print_rest)
        set->print_rest(row);
    putchar('\n');
}

void stat_print_header(const struct stat_set *set, bool with_time)
{
    stat_print_row(set, with_time, NULL);
}
