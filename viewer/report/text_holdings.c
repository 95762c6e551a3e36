// What a process holds besides its findings, and where its resident memory went.
#include "report/text_parts.h"

#include "model/runtime.h"
#include "report/wording.h"
#include "text/terminal.h"
#include "text/words.h"

#include <string.h>

enum { USUAL_ROWS = 5, USUAL_ROOTS = 3 };

static void put_heap(const struct text *text, const struct process *process)
{
    if (process->samples->len == 0 || process_peak_heap(process) <= 0)
        return;
    const struct sample *last =
        &g_array_index(process->samples, struct sample, process->samples->len - 1);
    const struct kind_total *heap = &last->kinds[KIND_HEAP];
    page_say(&text->page, TEXT_INDENT, STYLE_PLAIN,
             "Heap: %s%s (eden %s, survivor %s, old %s). It peaked at %s or more, over %s.",
             g_str_equal(process->heap_mode, "sampled") ? "about " : "",
             words_holding(KIND_HEAP, heap->live, heap->bytes).text,
             words_bytes((double)last->eden_bytes).text,
             words_bytes((double)last->survivor_bytes).text,
             words_bytes((double)last->old_bytes).text,
             words_bytes((double)process_peak_heap(process)).text,
             words_counted(last->allocations, "allocation", "allocations").text);
}

static void append_item(GString *list, const char *item)
{
    g_string_append_printf(list, "%s%s", list->len ? ", " : "", item);
}

static void put_list(const struct text *text, const char *heading, GString *list)
{
    if (list->len)
        page_say(&text->page, TEXT_INDENT, STYLE_PLAIN, "%s: %s.", heading, list->str);
    g_string_truncate(list, 0);
}

static void put_totals(const struct text *text, const struct process *process)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (enum kind kind = KIND_HEAP + 1; process->samples->len && kind < KIND_COUNT; kind++) {
        const struct kind_total *total =
            &g_array_index(process->samples, struct sample, process->samples->len - 1).kinds[kind];
        if (total->live > 0)
            append_item(list, words_holding(kind, total->live, total->bytes).text);
    }
    put_list(text, "Handles", list);

    const struct sample *sample = memory_last_sample(process);
    int64_t parts[MEMORY_PART_COUNT];
    if (sample && memory_split(sample, parts)) {
        for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++)
            if (parts[part] > 0)
                g_string_append_printf(list, "%s%s %s", list->len ? ", " : "",
                                       memory_part_measured(sample, part) ? memory_part_name(part)
                                                                          : "other",
                                       words_bytes((double)parts[part]).text);
        g_autofree char *heading = g_strdup_printf(
            "Resident%s, %s",
            sample->tick < process->tick && process->final ? " at its last tick" : "",
            words_bytes((double)sample->rss).text);
        put_list(text, heading, list);
    }
    for (guint i = 0; i < process->limits->len; i++) {
        const struct limit *limit = &g_array_index(process->limits, struct limit, i);
        g_autofree char *use = wording_limit(limit);
        if (limit->used != UNKNOWN)
            append_item(list, use);
    }
    put_list(text, "Limits", list);
    for (guint i = 0; i < text_quota(text, process->roots->len, USUAL_ROOTS); i++) {
        const struct root *root = &g_array_index(process->roots, struct root, i);
        g_string_append_printf(list, "%s%s %s", i ? ", " : "", root->name,
                               words_bytes((double)root->retained_bytes).text);
    }
    put_list(text, "Retained by", list);
}

static void put_site(const struct text *text, const struct site *site)
{
    const struct kind_traits *traits = &kind_traits[site->kind];
    int64_t held = site->live_bytes + site->owned_bytes;
    g_autofree char *bytes =
        g_strconcat(site->estimated ? "~" : "", words_bytes((double)held).text, NULL);
    g_autofree struct stack *stack = site_stack(site);
    const struct runtime *runtime = site->provenance == CODE_RUNTIME ? stack_runtime(stack) : NULL;
    enum { FIGURE_COLUMNS = 43 };
    int room = page_room(&text->page, TEXT_INDENT + FIGURE_COLUMNS);
    g_autofree char *location = stack_site_location_within(site, stack, room);
    const struct frame *outer =
        stack->blamed + 1 < stack->depth ? stack->frames[stack->blamed + 1] : NULL;
    g_autofree char *caller = outer && outer->role != FRAME_SYSTEM ? frame_short_name(outer) : NULL;
    if (caller && terminal_text_columns(location) + (int)strlen(" from ...") >= room)
        g_clear_pointer(&caller, g_free);
    page_line(&text->page, TEXT_INDENT, STYLE_PLAIN, "%-12s %8s %8s %-11s %s%s%s",
              runtime ? runtime->owner : site->pattern, traits->sized || held ? bytes : "",
              words_count(site->live).text, site->live == 1 ? traits->singular : traits->plural,
              location, caller ? " from " : "", caller ? caller : "");
}

static void put_rest(const struct text *text, const struct process *process)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    guint quota = text_quota(text, process->sites->len, USUAL_ROWS);
    int64_t by_verdict[VERDICT_COUNT] = {0};
    for (guint i = 0; i < process->sites->len; i++) {
        struct site *site = process->sites->pdata[i];
        if (site->live == 0 || site->part)
            continue;
        by_verdict[site->verdict]++;
        if (rows->len < quota && site->origin != ORIGIN_UNSEEN &&
            (!site->owner || site->owner->hidden))
            g_ptr_array_add(rows, site);
    }
    int64_t count = by_verdict[VERDICT_BOUNDED] + by_verdict[VERDICT_UNDECIDED];
    if (count == 0)
        return;
    page_gap(&text->page);
    page_say(&text->page, 0, STYLE_STRONG, "The rest: %s, %s bounded and %s undecided.",
             words_counted(count, "site", "sites").text,
             words_count(by_verdict[VERDICT_BOUNDED]).text,
             words_count(by_verdict[VERDICT_UNDECIDED]).text);
    for (guint i = 0; i < rows->len; i++)
        put_site(text, rows->pdata[i]);
}

void text_holdings(const struct text *text, const struct process *process)
{
    g_autofree char *title = process_title(process, text->placed);
    page_gap(&text->page);
    page_line(&text->page, 0, STYLE_STRONG, "%s: %s", title, process->command);
    put_heap(text, process);
    put_totals(text, process);
    text_runtime(text, process);
    put_rest(text, process);
}
