#include "recorder/store/history.h"

#include "ledger/span.h"
#include "schema/sql.h"

struct history_span history_span_new(uint32_t tick)
{
    return (struct history_span){tick, tick,
                                 g_array_new(false, false, sizeof(struct history_point)),
                                 g_array_new(false, false, sizeof(struct cohort))};
}

void history_span_clear(struct history_span *span)
{
    g_array_unref(span->points);
    g_array_unref(span->earlier);
}

void history_span_add(struct history_span *span, const struct history_point *point,
                      const struct cohort *earlier)
{
    g_array_append_vals(span->points, point, 1);
    if (earlier && (earlier->live < point->floor || earlier->live > point->peak ||
                    earlier->bytes < point->floor_bytes || earlier->bytes > point->peak_bytes))
        g_array_append_vals(span->earlier, earlier, 1);
}

void history_insert(struct recording *recording, int64_t process, const struct history_span *span)
{
    if (span->points->len == 0)
        return;
    g_autoptr(GByteArray) points = g_byte_array_new();
    g_autoptr(GByteArray) earlier = g_byte_array_new();
    history_points_pack(points, (const struct history_point *)span->points->data,
                        span->points->len);
    cohorts_pack(earlier, (const struct cohort *)span->earlier->data, span->earlier->len);
    sql_run(
        recording,
        "REPLACE INTO history (process, tick, first_tick, points, earlier) VALUES (?, ?, ?, ?, ?)",
        sql_int(process), sql_int(span->tick), sql_int(span->first_tick), sql_blob(points),
        sql_blob(earlier));
}

struct cursor {
    const struct history_span *span;
    guint point;
    guint earlier;
};

static uint64_t next_site(const struct cursor *cursor)
{
    const GArray *points = cursor->span->points;
    return cursor->point < points->len
               ? g_array_index(points, struct history_point, cursor->point).site
               : UINT64_MAX;
}

static struct history_point take_point(struct cursor *cursor, const struct cohort **earlier)
{
    const struct history_span *span = cursor->span;
    struct history_point point = g_array_index(span->points, struct history_point, cursor->point++);
    *earlier = NULL;
    if (cursor->earlier < span->earlier->len &&
        g_array_index(span->earlier, struct cohort, cursor->earlier).birth == point.site)
        *earlier = &g_array_index(span->earlier, struct cohort, cursor->earlier++);
    return point;
}

static void widen(struct history_point *point, int64_t live, int64_t bytes)
{
    point->floor = MIN(point->floor, live);
    point->peak = MAX(point->peak, live);
    point->floor_bytes = MIN(point->floor_bytes, bytes);
    point->peak_bytes = MAX(point->peak_bytes, bytes);
}

static void extend_span(struct history_span *span, const struct history_span *later)
{
    struct history_span merged = history_span_new(later->tick);
    merged.first_tick = span->first_tick;
    struct cursor first = {span};
    struct cursor second = {later};
    for (uint64_t site; (site = MIN(next_site(&first), next_site(&second))) != UINT64_MAX;) {
        const struct cohort *earlier = NULL;
        struct history_point point = {0};
        bool in_second = next_site(&second) == site;
        if (in_second)
            point = take_point(&second, &earlier);
        if (next_site(&first) == site) {
            struct history_point before = take_point(&first, &earlier);
            if (in_second) {
                widen(&point, before.floor, before.floor_bytes);
                widen(&point, before.peak, before.peak_bytes);
                point.old_released += before.old_released;
            } else {
                point = before;
            }
        } else if (earlier) {
            // The site held that much throughout `span`.
            widen(&point, earlier->live, earlier->bytes);
        }
        history_span_add(&merged, &point, earlier);
    }
    history_span_clear(span);
    *span = merged;
}

static void read_span(sqlite3_stmt *row, struct history_span *span)
{
    span->first_tick = sqlite3_column_int64(row, 0);
    span->tick = sqlite3_column_int64(row, 1);
    const void *points = sqlite3_column_blob(row, 2);
    const void *earlier = sqlite3_column_blob(row, 3);
    if (!history_points_unpack(points, sqlite3_column_bytes(row, 2), span->points))
        g_array_set_size(span->points, 0);
    if (!cohorts_unpack(earlier, sqlite3_column_bytes(row, 3), span->earlier))
        g_array_set_size(span->earlier, 0);
}

static void merge_history(struct recording *recording, int64_t process, uint32_t first,
                          uint32_t last)
{
    g_auto(HistorySpan) merged = history_span_new(0);
    g_auto(HistorySpan) later = history_span_new(0);
    sqlite3_stmt *row = sql_query(recording,
                                  "SELECT first_tick, tick, points, earlier FROM history"
                                  " WHERE process = ? AND tick BETWEEN ? AND ? ORDER BY tick",
                                  sql_int(process), sql_int(first), sql_int(last));
    if (sql_next(recording, row))
        read_span(row, &merged);
    else
        return;
    while (sql_next(recording, row)) {
        read_span(row, &later);
        extend_span(&merged, &later);
    }
    sql_run(recording, "DELETE FROM history WHERE process = ? AND tick BETWEEN ? AND ?",
            sql_int(process), sql_int(first), sql_int(last));
    history_insert(recording, process, &merged);
}

static void merge_samples(struct recording *recording, int64_t process, uint32_t first,
                          uint32_t last)
{
    sql_run(recording,
            "UPDATE sample SET (first_tick, floor_bytes, peak_bytes) ="
            " (SELECT min(first_tick), min(floor_bytes), max(peak_bytes) FROM sample"
            "  WHERE process = ?1 AND tick BETWEEN ?2 AND ?3) WHERE process = ?1 AND tick = ?3",
            sql_int(process), sql_int(first), sql_int(last));
    sql_run(recording, "DELETE FROM sample WHERE process = ? AND tick >= ? AND tick < ?",
            sql_int(process), sql_int(first), sql_int(last));
}

static const struct thinned_table {
    const char *list; // Ticks in order, with sizes.
    void (*merge)(struct recording *recording, int64_t process, uint32_t first, uint32_t last);
    unsigned detail;
} tables[] = {
    {"SELECT tick, length(points) FROM history WHERE process = ? ORDER BY tick", merge_history,
     HISTORY_DETAIL},
    {"SELECT tick, 0 FROM sample WHERE process = ? ORDER BY tick", merge_samples, SAMPLE_DETAIL},
};

int64_t history_thin(struct recording *recording, int64_t process, uint32_t now,
                     unsigned coarseness)
{
    int64_t bytes = 0;
    for (const struct thinned_table *table = tables; table < tables + G_N_ELEMENTS(tables);
         table++) {
        g_autoptr(GArray) list = g_array_new(false, false, sizeof(uint32_t));
        sqlite3_stmt *row = sql_query(recording, table->list, sql_int(process));
        while (sql_next(recording, row)) {
            uint32_t tick = sqlite3_column_int64(row, 0);
            g_array_append_val(list, tick);
            bytes += sqlite3_column_int64(row, 1);
        }
        const uint32_t *ticks = (const uint32_t *)list->data;
        unsigned detail = table->detail - MIN(coarseness, table->detail);
        for (guint first = 0, end = 0; first < list->len; first = end) {
            uint32_t start = span_start(ticks[first], now, detail);
            while (end < list->len && span_start(ticks[end], now, detail) == start)
                end++;
            if (end - first > 1)
                table->merge(recording, process, ticks[first], ticks[end - 1]);
        }
    }
    return bytes;
}
