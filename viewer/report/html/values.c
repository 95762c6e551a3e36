// The small things that the sections of the page share.
#include "report/html/content.h"

#include "model/generations.h"
#include "report/wording.h"
#include "text/terminal.h"
#include "text/words.h"

enum {
    MAX_TEXT_COLUMNS = 1000,
    MAX_NAME_COLUMNS = 200,
    MAX_FRAMES = 12000,
    MAX_DEPTH = 48,
    CHART_POINTS = 240,
};

static json_t *fitted(const char *text, int columns)
{
    g_autofree char *safe = text ? terminal_fit(text, columns) : NULL;
    return safe ? json_string(safe) : json_null();
}

json_t *content_text(const char *text)
{
    return fitted(text, MAX_TEXT_COLUMNS);
}

json_t *content_take(char *text)
{
    g_autofree char *taken = text;
    return content_text(taken);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the report's objects.
json_t *content_bounded(json_t *value, size_t most_items)
{
    if (json_is_string(value)) {
        json_auto_t *text = value;
        return content_text(json_string_value(text));
    }
    while (json_array_size(value) > most_items)
        json_array_remove(value, json_array_size(value) - 1);
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_set_new(value, i,
                           content_bounded(json_incref(json_array_get(value, i)), most_items));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        json_object_iter_set_new(
            value, at, content_bounded(json_incref(json_object_iter_value(at)), most_items));
    return value;
}

json_t *content_extend(json_t *reported, const struct member *members, json_t *own)
{
    for (; members->name; members++) {
        json_t *value = json_object_get(reported, members->name);
        if (value && !json_is_null(value))
            json_object_set_new(own, members->name,
                                content_bounded(json_incref(value), members->most_items));
    }
    json_decref(reported);
    return own;
}

// Once the table is full, only frames that are `needed` join it. UNKNOWN for the others.
static int64_t frame_index(struct content *content, const struct frame *frame, bool needed)
{
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(content->frame_places, frame));
    if (!place && (needed || json_array_size(content->frames) < MAX_FRAMES)) {
        g_autofree char *name = frame_short_name(frame);
        g_autofree char *where = frame_place(frame);
        json_array_append_new(content->frames, json_pack("[o o b]", fitted(name, MAX_NAME_COLUMNS),
                                                         fitted(where, MAX_NAME_COLUMNS),
                                                         frame->role == FRAME_PROGRAM));
        place = json_array_size(content->frames);
        g_hash_table_insert(content->frame_places, (void *)frame, GSIZE_TO_POINTER(place));
    }
    return (int64_t)place - 1;
}

json_t *content_stack(struct content *content, const struct stack *stack)
{
    json_t *frames = json_array();
    json_t *folded = json_array();
    size_t start = stack->blamed > MAX_DEPTH / 2 ? stack->blamed - MAX_DEPTH / 2 : 0;
    size_t next = start;
    g_autofree enum fold *folds = stack_fold(stack);
    for (; next < MIN(stack->depth, start + MAX_DEPTH); next++) {
        const struct frame *frame = stack->frames[next];
        int64_t index = frame_index(content, frame, next <= stack->blamed);
        if (index == UNKNOWN)
            break;
        json_array_append_new(frames, json_integer(index));
        if (folds[next] != FOLD_SHOWN)
            json_array_append_new(folded, json_integer((json_int_t)(next - start)));
    }
    return json_pack("{so so si si sb}", "frames", frames, "folded", folded, "blamed",
                     (int)(stack->blamed - start), "skipped", (int)start, "cut",
                     stack->truncated || next < stack->depth);
}

json_t *content_handles(const GPtrArray *handles, guint most)
{
    json_t *array = json_array();
    for (guint i = 0; handles && i < MIN(handles->len, most); i++) {
        const struct handle *handle = handles->pdata[i];
        json_array_append_new(
            array,
            json_pack("[s o o]", handle->age_s < 0 ? "?" : words_duration(handle->age_s).text,
                      fitted(handle->label, MAX_NAME_COLUMNS),
                      content_take(wording_handle(handle))));
    }
    return array;
}

json_t *content_series(const struct process *process, enum kind kind, GArray *points)
{
    g_autoptr(GArray) taken = points;
    if (generations_peak(taken) == 0)
        return json_null();
    g_autoptr(GArray) steps = generations_resample(taken, process->started_at, process->observed_at,
                                                   CLAMP(process->tick, 1, CHART_POINTS));
    json_t *held = json_array();
    for (guint i = 0; i < steps->len; i++) {
        const int64_t *figures = g_array_index(steps, struct generations, i).held;
        json_array_append_new(held, json_pack("[I I I]", (json_int_t)figures[GENERATION_OLD],
                                              (json_int_t)figures[GENERATION_SURVIVOR],
                                              (json_int_t)figures[GENERATION_EDEN]));
    }
    return json_pack("{ss sb so sb sb sf so}", "kind", kind_traits[kind].name, "collected",
                     kind_traits[kind].collected, "name",
                     content_take(wording_series(process, kind)), "estimated",
                     process_estimates(process, kind), "sized", kind_traits[kind].sized, "seconds",
                     (double)(process->observed_at - process->started_at) / 1e6, "held", held);
}
