// Which site fed the old generation most, row by row of the history.
#include "model/private.h"

static void feeder_clear(void *item)
{
    g_free(((struct feeder *)item)->location);
}

struct feeding {
    struct process *process;
    struct recording *recording;
    GArray *sites;       // Of struct site_state, by number.
    GArray *growths;     // Of struct gain, in the current row.
    GHashTable *matches; // For suppression_find.
};

struct site_state {
    int64_t old_bytes;
    bool passed_over;
};

struct gain {
    uint32_t site;
    int64_t bytes;
};

// NULL for a site that is suppressed, or not of the heap, whose generations these are.
static char *heap_site_location(const struct feeding *feeding, int64_t number)
{
    struct process *process = feeding->process;
    sqlite3_stmt *row = sql_query(feeding->recording,
                                  "SELECT stack, origin = 'overflow' FROM site "
                                  "WHERE process = ? AND number = ? AND kind = 'heap'",
                                  sql_int(process->id), sql_int(number));
    if (!sql_next(feeding->recording, row))
        return NULL;
    struct site site = {
        .process = process,
        .kind = KIND_HEAP,
        .stack = sqlite3_column_int64(row, 0),
        .origin = sqlite3_column_int(row, 1) ? ORIGIN_OVERFLOW : ORIGIN_SEEN,
    };
    sqlite3_reset(row);
    const GPtrArray *rules = process->private->source->model->selection->suppressions;
    if (rules && suppression_find(rules, &site, feeding->matches) != UNKNOWN)
        return NULL;
    return site_location(&site);
}

static void read_growths(struct feeding *feeding, const uint8_t *next, size_t bytes)
{
    enum { MAX_SITE = 1 << 22 };
    g_array_set_size(feeding->growths, 0);
    struct history_point point = {0};
    for (const uint8_t *end = bytes ? next + bytes : next; next < end;) {
        if (!history_point_next(&next, end, &point) || point.site > MAX_SITE) {
            source_damaged(feeding->process->private->source, "the history");
            return;
        }
        if (point.site >= feeding->sites->len)
            g_array_set_size(feeding->sites, point.site + 1);
        struct site_state *state = &g_array_index(feeding->sites, struct site_state, point.site);
        struct gain growth = {point.site, point.old_bytes - state->old_bytes};
        state->old_bytes = point.old_bytes;
        if (growth.bytes > 0 && !state->passed_over)
            g_array_append_val(feeding->growths, growth);
    }
}

static bool find_largest_growth(struct feeding *feeding, struct feeder *feeder)
{
    struct gain *growths = (struct gain *)feeding->growths->data;
    while (feeding->growths->len > 0 && !feeding->recording->failure) {
        guint most = 0;
        for (guint i = 1; i < feeding->growths->len; i++)
            most = growths[i].bytes > growths[most].bytes ? i : most;
        feeder->bytes = growths[most].bytes;
        feeder->location = heap_site_location(feeding, growths[most].site);
        if (feeder->location)
            return true;
        g_array_index(feeding->sites, struct site_state, growths[most].site).passed_over = true;
        g_array_remove_index_fast(feeding->growths, most);
    }
    return false;
}

void feeders_clear(struct feeders *feeders)
{
    g_clear_pointer(&feeders->list, g_array_unref);
    g_clear_pointer(&feeders->sites, g_array_unref);
}

bool feeders_update(struct feeders *feeders, struct process *process, uint32_t since,
                    GError **error)
{
    struct source *source = process->private->source;
    struct recording *recording = source_begin(source, error);
    if (!recording)
        return false;
    if (!feeders->list || feeders->process != process->id) {
        feeders_clear(feeders);
        *feeders =
            (struct feeders){array_new_clearing(sizeof(struct feeder), feeder_clear),
                             g_array_new(false, true, sizeof(struct site_state)), process->id};
    }
    guint stale = 0;
    while (stale < feeders->list->len &&
           g_array_index(feeders->list, struct feeder, stale).tick < since)
        stale++;
    g_array_remove_range(feeders->list, 0, stale);

    g_autoptr(GArray) growths = g_array_new(false, false, sizeof(struct gain));
    g_autoptr(GHashTable) matches = g_hash_table_new(NULL, NULL);
    struct feeding feeding = {process, recording, feeders->sites, growths, matches};
    sqlite3_stmt *row =
        sql_query(recording,
                  "SELECT tick, points FROM history WHERE process = ? AND tick > ? AND tick <= ? "
                  "ORDER BY tick",
                  sql_int(process->id), sql_int(feeders->tick), sql_int(process->tick));
    while (sql_next(recording, row)) {
        const void *points = sqlite3_column_blob(row, 1);
        read_growths(&feeding, points, sqlite3_column_bytes(row, 1));
        struct feeder feeder = {.tick = feeders->tick = sqlite3_column_int(row, 0)};
        if (find_largest_growth(&feeding, &feeder))
            g_array_append_val(feeders->list, feeder);
    }
    return source_end(source, error);
}
