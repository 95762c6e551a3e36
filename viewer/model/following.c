// Moves a judged process's counts on to its latest observation, without judging it again. The work
// follows what has changed, and not the number of sites.
#include "model/private.h"

static void recount_site(struct site *site, struct recording *recording)
{
    sqlite3_stmt *row =
        sql_query(recording,
                  "SELECT live, live_bytes, old, old_bytes, inherited, peak, peak_bytes, acquired, "
                  "acquired_bytes, short_lived FROM site WHERE process = ? AND number = ?",
                  sql_int(site->process->id), sql_int(site->number));
    int64_t *const counts[] = {
        &site->live, &site->live_bytes, &site->old,      &site->old_bytes,      &site->inherited,
        &site->peak, &site->peak_bytes, &site->acquired, &site->acquired_bytes, &site->short_lived,
    };
    int64_t bytes_before = site->live_bytes;
    while (sql_next(recording, row))
        for (int i = 0; i < (int)G_N_ELEMENTS(counts); i++)
            *counts[i] = column_count(row, i);
    if (site->owner)
        site->owner->owned_bytes += site->live_bytes - bytes_before;
}

// The history says which sites have changed. Returns whether any has.
static bool recount_sites(struct process *process, struct recording *recording, uint32_t since)
{
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(struct history_point));
    sqlite3_stmt *row =
        sql_query(recording, "SELECT points FROM history WHERE process = ? AND tick > ?",
                  sql_int(process->id), sql_int(since));
    while (sql_next(recording, row)) {
        const void *blob = sqlite3_column_blob(row, 0);
        if (!history_points_unpack(blob, sqlite3_column_bytes(row, 0), points))
            source_damaged(process->private->source, "the history");
        for (guint i = 0; i < points->len; i++) {
            struct site *site =
                process_site(process, g_array_index(points, struct history_point, i).site);
            if (g_hash_table_add(changed, site) && site)
                recount_site(site, recording);
        }
    }
    return g_hash_table_size(changed) > 0;
}

enum movement process_follow(struct process *process)
{
    struct source *source = process->private->source;
    if (process->state != PROCESS_RUNNING || process->rewound || !process->samples ||
        source->model->selection->older_than_s > 0)
        return MOVED_NOT;
    struct recording *recording = source_begin(source, NULL);
    if (!recording)
        return MOVED_NOT;
    uint32_t since = process->tick;
    enum movement movement = MOVED_NOT;
    if (process_read_clock(process)) {
        samples_extend(process, recording);
        bool changed = process->sites && recount_sites(process, recording, since);
        movement = changed ? MOVED_SITES : MOVED_CLOCK;
    }
    source_end(source, NULL); // The next refresh meets any failure again.
    return movement;
}
