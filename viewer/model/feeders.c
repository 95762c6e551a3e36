// Which site fed the old generation most, row by row of the history.
#include "model/private.h"

static void feeder_clear(void *item)
{
    g_free(((struct feeder *)item)->location);
}

// NULL for a site that is not of the heap, whose generations these are.
static char *heap_site_location(struct process *process, struct recording *recording,
                                int64_t number)
{
    sqlite3_stmt *row = sql_query(recording,
                                  "SELECT stack, origin = 'overflow' FROM site "
                                  "WHERE process = ? AND number = ? AND kind = 'heap'",
                                  sql_int(process->id), sql_int(number));
    if (!sql_next(recording, row))
        return NULL;
    struct site site = {
        .process = process,
        .stack = sqlite3_column_int64(row, 0),
        .origin = sqlite3_column_int(row, 1) ? ORIGIN_OVERFLOW : ORIGIN_SEEN,
    };
    sqlite3_reset(row);
    return site_location(&site);
}

GArray *process_feeders(struct process *process, GError **error)
{
    enum { MAX_SITE = 1 << 24 };
    struct source *source = process->private->source;
    struct recording *recording = source_begin(source, error);
    if (!recording)
        return NULL;
    g_autoptr(GArray) feeders = array_new_clearing(sizeof(struct feeder), feeder_clear);
    g_autoptr(GArray) old_bytes = g_array_new(false, true, sizeof(int64_t)); // By site.
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(struct history_point));
    sqlite3_stmt *row = sql_query(
        recording, "SELECT tick, points FROM history WHERE process = ? AND tick <= ? ORDER BY tick",
        sql_int(process->id), sql_int(process->tick));
    while (sql_next(recording, row)) {
        const void *blob = sqlite3_column_blob(row, 1);
        if (!history_points_unpack(blob, sqlite3_column_bytes(row, 1), points))
            source_damaged(source, "the history");
        for (guint i = 0; i < points->len; i++) { // Each point's old bytes become their change.
            struct history_point *point = &g_array_index(points, struct history_point, i);
            guint site = MIN(point->site, MAX_SITE);
            if (site >= old_bytes->len)
                g_array_set_size(old_bytes, site + 1);
            point->old_bytes -= g_array_index(old_bytes, int64_t, site);
            g_array_index(old_bytes, int64_t, site) += point->old_bytes;
        }
        struct feeder feeder = {.tick = sqlite3_column_int(row, 0)};
        while (!feeder.location && !recording->failure && points->len > 0) {
            struct history_point *most = (struct history_point *)points->data;
            for (guint i = 1; i < points->len; i++)
                if (g_array_index(points, struct history_point, i).old_bytes > most->old_bytes)
                    most = &g_array_index(points, struct history_point, i);
            if (most->old_bytes <= 0)
                break;
            feeder.location = heap_site_location(process, recording, most->site);
            most->old_bytes = 0;
        }
        if (feeder.location)
            g_array_append_val(feeders, feeder);
    }
    return source_end(source, error) ? g_steal_pointer(&feeders) : NULL;
}
