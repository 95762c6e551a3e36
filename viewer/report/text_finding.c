// One finding as text: what and where, the evidence, who has it, and the stack.
#include "report/text_parts.h"

#include "report/debug_advice.h"
#include "report/wording.h"
#include "text/terminal.h"
#include "text/words.h"

enum { USUAL_LABELS = 3, USUAL_PROCESSES = 8, USUAL_CALLERS = 3 };

// The place stays whole, and the name gives way.
static void put_frame(const struct text *text, const struct frame *frame, bool blamed)
{
    enum { INDENT = TEXT_INDENT + 2, MARGIN = 4 };
    g_autofree char *name = frame_name(frame);
    g_autofree char *place = frame_place(frame);
    int room = page_room(&text->page, INDENT + MARGIN + terminal_text_columns(place));
    g_autofree char *fitted = text->request->whole_stacks && terminal_text_columns(name) <= room
                                  ? terminal_fit(name, room)
                                  : frame_name_within(frame, room);
    enum style style = frame->role == FRAME_PROGRAM ? STYLE_PLAIN : STYLE_FAINT;
    const char *mark = frame->role == FRAME_PROGRAM ? "*" : " ";
    page_line(&text->page, INDENT, blamed ? STYLE_STRONG : style, "%s %s  %s", blamed ? ">" : mark,
              fitted, place);
}

void text_stack(const struct text *text, const struct stack *stack)
{
    bool whole = text->request->whole_stacks;
    g_autofree enum fold *folds = stack_fold(stack);
    bool cutting = false;
    bool finished = false; // It has reached main.
    for (size_t i = 0; i < stack->depth; i++) {
        enum fold fold = whole ? FOLD_SHOWN : folds[i];
        if (fold == FOLD_SHOWN)
            put_frame(text, stack->frames[i], i == stack->blamed);
        else if (fold == FOLD_CUT && !cutting)
            page_line(&text->page, TEXT_INDENT + 4, STYLE_FAINT, "...");
        cutting = fold == FOLD_HIDDEN ? cutting : fold == FOLD_CUT;
        finished |= !whole && g_strcmp0(stack->frames[i]->function, "main") == 0;
    }
    if (stack->truncated && !cutting && !finished)
        page_line(&text->page, TEXT_INDENT + 4, STYLE_FAINT, "(the rest was not recorded)");
}

static void put_labels(const struct text *text, const GArray *labels)
{
    guint shown = text_quota(text, labels->len, USUAL_LABELS);
    for (guint i = 0; i < shown; i++) {
        const struct label_count *count = &g_array_index(labels, struct label_count, i);
        page_line(&text->page, TEXT_INDENT, STYLE_PLAIN, "%9s x %s", words_count(count->live).text,
                  count->label);
    }
    if (shown < labels->len)
        page_line(&text->page, TEXT_INDENT + 12, STYLE_FAINT, "and others");
}

static void put_pieces(const struct text *text, const struct finding_part *part)
{
    enum { USUAL_PIECES = 5 };
    guint shown = text_quota(text, part->pieces->len, USUAL_PIECES);
    if (shown > 0)
        page_say(&text->page, TEXT_INDENT, STYLE_PLAIN,
                 "It has %s:", words_counted(part->pieces->len, "part", "parts").text);
    for (guint i = 0; i < shown; i++) {
        const struct piece *piece = &g_array_index(part->pieces, struct piece, i);
        g_autofree char *amount = piece_amount(piece);
        page_say(&text->page, TEXT_INDENT + 2, STYLE_PLAIN, "%s from %s", amount, piece->location);
    }
    text_more(text, TEXT_INDENT + 2, part->pieces->len - shown, "part", "parts");
}

static void put_processes(const struct text *text, const struct finding *finding)
{
    guint shown = text_quota(text, finding->parts->len, USUAL_PROCESSES);
    for (guint i = 0; i < shown; i++) {
        const struct finding_part *part = finding->parts->pdata[i];
        g_autofree char *title = process_title(part->process, text->placed);
        g_autofree char *amount = part_amount(part, &part->figures);
        g_autofree char *growth = wording_growth(finding->kind, &part->figures);
        if (finding->parts->len == 1)
            page_say(&text->page, TEXT_INDENT, STYLE_PLAIN, "In %s.", title);
        else
            page_say(&text->page, TEXT_INDENT, STYLE_PLAIN, "In %s: %s%s%s%s%s.", title, amount,
                     part->peer ? " to " : "", part->peer ? part->peer : "", *growth ? ", " : "",
                     growth);
    }
    text_more(text, TEXT_INDENT, finding->parts->len - shown, "process", "processes");
}

static bool same_line(const struct frame *a, const struct frame *b)
{
    return a == b || (a->line > 0 && a->line == b->line && a->file == b->file);
}

// Names the callers through which the other large sites part from the one that is shown.
static void put_other_paths(const struct text *text, const struct finding_part *part)
{
    enum { EXAMINED = 20 };
    if (part->sites->len < 2 || part->last_use || part->pieces->len > 0)
        return;
    g_autoptr(GPtrArray) callers = g_ptr_array_new_null_terminated(0, g_free, true);
    for (guint i = 1; i < MIN(part->sites->len, EXAMINED) && callers->len < USUAL_CALLERS; i++) {
        g_autofree struct stack *stack = site_stack(part->sites->pdata[i]);
        size_t ours = part->stack->blamed + 1;
        size_t theirs = stack->blamed + 1;
        for (; ours < part->stack->depth && theirs < stack->depth; ours++, theirs++)
            if (!same_line(part->stack->frames[ours], stack->frames[theirs]))
                break;
        g_autofree char *caller = theirs < stack->depth && ours < part->stack->depth
                                      ? frame_location(stack->frames[theirs])
                                      : NULL;
        if (caller && !g_ptr_array_find_with_equal_func(callers, caller, g_str_equal, NULL))
            g_ptr_array_add(callers, g_steal_pointer(&caller));
    }
    g_autofree char *list = callers->len ? g_strjoinv(", ", (char **)callers->pdata) : NULL;
    page_say(&text->page, TEXT_INDENT, STYLE_FAINT, "That is the largest of %s%s%s.",
             words_counted(part->sites->len, "stack", "stacks").text,
             list ? "; others come through " : "", list ? list : "");
}

void text_finding(const struct text *text, guint number, const struct finding *finding)
{
    const struct page *page = &text->page;
    const struct finding_part *lead = finding->lead;
    g_autofree char *headline = wording_finding(finding);
    page_gap(page);
    page_say(page, 0, finding->verdict == VERDICT_LEAK ? STYLE_ALARM : STYLE_CAUTION, "%u. %s",
             number, headline);
    g_autofree char *place = wording_place(finding);
    page_say(page, TEXT_INDENT, STYLE_STRONG, "%s", place);
    for (char **sentence = lead->evidence; *sentence; sentence++)
        page_say(page, TEXT_INDENT, STYLE_PLAIN, "%s", *sentence);
    g_autofree char *remedy = wording_pool_remedy(finding);
    if (remedy)
        page_say(page, TEXT_INDENT, STYLE_PLAIN, "%s", remedy);
    if (text->processes->len > 1)
        put_processes(text, finding);
    if (finding->departure)
        page_say(page, TEXT_INDENT, STYLE_CAUTION, "%s", finding->departure);
    put_pieces(text, lead);
    put_labels(text, lead->labels);
    text_stack(text, lead->stack);
    put_other_paths(text, lead);
    g_autofree char *advice = number == 1 ? debug_advice(stack_blamed(lead->stack)) : NULL;
    if (advice)
        page_say(page, TEXT_INDENT, STYLE_FAINT, "%s", advice);
}
