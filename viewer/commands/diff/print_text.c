#include "commands/diff/print.h"

#include "text/terminal.h"
#include "text/words.h"

enum { CHANGES_SHOWN = 10, CALLERS_SHOWN = 2 };

static void print_holding(enum kind kind, const struct holding *held)
{
    if (held->live)
        printf("%s%s", held->estimated ? "about " : "",
               words_holding(kind, held->live, held->live_bytes).text);
    else
        printf(held->verdict == VERDICT_LEAK ? "freed only at exit" : "nothing");
    if (held->owned_bytes)
        printf(" holding %s", words_bytes((double)held->owned_bytes).text);
    if (held->verdict >= VERDICT_GROWING)
        printf(" (%s)", verdict_name(held->verdict));
}

// Sites that share a line differ in their callers.
static void print_change(const struct change *change)
{
    enum { LOCATION_COLUMNS = 78 };
    const struct stack *stack = change->stack;
    g_autofree char *location = stack->depth
                                    ? frame_location_within(stack_blamed(stack), LOCATION_COLUMNS)
                                    : terminal_safe(change->location);
    printf("  %s", location);
    for (size_t i = stack->blamed + 1; i < MIN(stack->depth, stack->blamed + 1 + CALLERS_SHOWN);
         i++) {
        g_autofree char *caller = frame_name_within(stack->frames[i], 40);
        if (stack->frames[i]->role != FRAME_SYSTEM)
            printf(" < %s", caller);
    }
    printf("\n      ");
    print_holding(change->kind, &change->held[BEFORE]);
    printf(" -> ");
    if (!change->doubt || change->held[AFTER].live)
        print_holding(change->kind, &change->held[AFTER]);
    else
        printf("unknown");
    if (change->doubt)
        printf(": %s", change->doubt);
    putchar('\n');
}

static bool is_listed(const struct change *change, bool all)
{
    if (change->owned && !all)
        return false;
    return change->type != CHANGE_NONE || change->held[AFTER].verdict == VERDICT_LEAK;
}

static void print_type(const GPtrArray *changes, enum change_type type, bool all)
{
    int64_t listed = 0;
    int64_t left_out = 0;
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = changes->pdata[i];
        if (change->type != type || !is_listed(change, all))
            continue;
        if (listed++ == 0)
            printf("\n%c%s:\n", g_ascii_toupper(*change_names[type]), change_names[type] + 1);
        if (all || listed <= CHANGES_SHOWN)
            print_change(change);
        else
            left_out++;
    }
    if (left_out)
        printf("  and %s more (--all lists them)\n", words_count(left_out).text);
}

static void print_summary(const struct comparison *comparison, bool all)
{
    int64_t counts[CHANGE_TYPE_COUNT] = {0};
    int64_t leaking[SIDE_COUNT] = {0};
    for (guint i = 0; i < comparison->changes->len; i++) {
        const struct change *change = comparison->changes->pdata[i];
        if (change->owned && !all)
            continue;
        counts[change->type]++;
        for (enum side_name side = BEFORE; side < SIDE_COUNT; side++)
            leaking[side] += change->held[side].verdict == VERDICT_LEAK;
    }
    for (enum side_name name = BEFORE; name < SIDE_COUNT; name++) {
        const struct side *side = &comparison->sides[name];
        printf("%-7s %s over %s, with %s\n", name == BEFORE ? "Before:" : "After:",
               words_counted(side->processes, "process", "processes").text,
               words_duration(side->running_s).text,
               words_counted(leaking[name], "leaking site", "leaking sites").text);
    }
    const char *separator = "Sites:  ";
    for (enum change_type type = 0; type < CHANGE_TYPE_COUNT; type++) {
        if (counts[type]) {
            printf("%s%s %s", separator, words_count(counts[type]).text, change_names[type]);
            separator = ", ";
        }
    }
    if (comparison->suppressed_sites)
        printf("%s%s suppressed", separator, words_count(comparison->suppressed_sites).text);
    puts(comparison->changes->len || comparison->suppressed_sites ? "" : "No site holds anything.");
}

void comparison_print_text(const struct comparison *comparison, bool all)
{
    print_summary(comparison, all);
    for (guint i = 0; i < comparison->warnings->len; i++) {
        g_autofree char *warning = terminal_safe(comparison->warnings->pdata[i]);
        printf("Warning: %s\n", warning);
    }
    for (enum change_type type = 0; type < CHANGE_TYPE_COUNT; type++)
        print_type(comparison->changes, type, all);
}
