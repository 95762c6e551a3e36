#include "commands/diff/print.h"

#include "commands/diff/fold.h"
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

static bool is_listed(const struct change *change)
{
    return change->type != CHANGE_NONE || change->held[AFTER].verdict == VERDICT_LEAK;
}

static void print_type(const GArray *changes, enum change_type type, bool all)
{
    int64_t listed = 0;
    int64_t left_out = 0;
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        if (change->type != type || !is_listed(change))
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
    for (guint i = 0; i < comparison->changes->len; i++) {
        const struct change *change = comparison->changes->pdata[i];
        counts[change->type] += all || !change->owned;
    }
    for (enum side_name name = BEFORE; name < SIDE_COUNT; name++) {
        const struct side *side = &comparison->sides[name];
        printf("%-7s %s over %s, with %s", name == BEFORE ? "Before:" : "After:",
               words_counted(side->processes, "process", "processes").text,
               words_duration(side->running_s).text,
               words_counted(side->leaks, "leak", "leaks").text);
        if (side->suspects)
            printf(" and %s", words_counted(side->suspects, "suspect", "suspects").text);
        putchar('\n');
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
    g_autoptr(GArray) changes =
        all ? g_array_new(false, false, sizeof(struct change)) : changes_fold(comparison->changes);
    for (guint i = 0; all && i < comparison->changes->len; i++)
        g_array_append_vals(changes, comparison->changes->pdata[i], 1);
    for (enum change_type type = 0; type < CHANGE_TYPE_COUNT; type++)
        print_type(changes, type, all);
}
