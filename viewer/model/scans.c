// What scans found at each site: lost blocks, and the paths to the rest.
#include "model/private.h"

#include <jansson.h>
#include <string.h>

static void root_clear(void *item)
{
    g_free(((struct root *)item)->name);
}

void reachability_free(struct reachability *scan)
{
    g_free(scan->path);
    g_clear_pointer(&scan->cycle, g_array_unref);
    g_free(scan);
}

static struct reachability *reachability_of(struct site *site)
{
    if (!site->scan) {
        site->scan = g_new0(struct reachability, 1);
        site->scan->retained = site->scan->retained_bytes = UNKNOWN;
    }
    return site->scan;
}

// A path is a JSON array of [site, blocks, bytes].
static bool next_step(const char **text, int64_t figures[3])
{
    for (int i = 0; i < 3 && *text; i++) {
        figures[i] = (int64_t)list_next_number(text);
    }
    return *text;
}

// A stack or a module's globals hold many things, so there the first block on the path tells them
// apart.
static uint64_t holder_id(const char *root, bool is_variable, const char *path)
{
    int64_t figures[3];
    return root && next_step(&path, figures)
               ? id_mix(id_mix_text(0, root), is_variable ? 0 : figures[0])
               : 0;
}

static void parse_path(const struct process *process, const char *text, struct reachability *scan)
{
    for (int64_t figures[3]; next_step(&text, figures);) {
        const struct site *site = process_site(process, figures[0]);
        scan->path = g_renew(struct path_step, scan->path, scan->steps + 1);
        scan->path[scan->steps++] =
            (struct path_step){site ? site->stack : UNKNOWN, figures[1], figures[2], figures[0]};
    }
}

static GArray *parse_cycle(const char *text)
{
    json_auto_t *numbers = text ? json_loads(text, 0, NULL) : NULL;
    GArray *cycle = json_array_size(numbers) ? g_array_new(false, false, sizeof(uint32_t)) : NULL;
    for (size_t i = 0; i < json_array_size(numbers); i++)
        g_array_append_vals(cycle, &(uint32_t){json_integer_value(json_array_get(numbers, i))}, 1);
    return cycle;
}

// The last two scans until the moment shown.
struct scans_seen {
    int64_t tick;
    int64_t tick_before; // Or UNKNOWN.
    bool is_last;        // Of all: only that one's paths are kept.
};

static void read_losses(struct process *process, struct recording *recording,
                        const struct scans_seen *seen)
{
    sqlite3_stmt *row = sql_query(
        recording,
        "SELECT site, tick, lost, lost_bytes, (SELECT min(tick) FROM scan WHERE process = ?1) "
        "FROM scan_loss WHERE process = ?1 AND tick <= ?2 ORDER BY tick",
        sql_int(process->id), sql_int(seen->tick));
    while (sql_next(recording, row)) {
        struct site *site = process_site(process, sqlite3_column_int64(row, 0));
        if (!site)
            continue;
        struct reachability *scan = reachability_of(site);
        int64_t tick = sqlite3_column_int64(row, 1);
        int64_t lost = column_count(row, 2);
        scan->rose |= tick > sqlite3_column_int64(row, 4) && lost > scan->most_lost;
        scan->most_lost = MAX(scan->most_lost, lost);
        if (tick == seen->tick_before)
            scan->lost_before = lost;
        if (tick == seen->tick && !seen->is_last) {
            scan->lost = lost;
            scan->lost_bytes = column_count(row, 3);
            scan->confirmed = MIN(lost, scan->lost_before);
        }
    }
}

static void read_last_scan(struct process *process, struct recording *recording,
                           const struct scans_seen *seen)
{
    sqlite3_stmt *row = sql_query(
        recording,
        "SELECT site, refuted, lost_head, lost, lost_bytes, indirect, indirect_bytes, retained, "
        "retained_bytes, root, path, cycle, coalesce(confirmed, lost), lost_births, "
        "first_lost_birth, root_is_variable FROM scan_site WHERE process = ?",
        sql_int(process->id));
    while (sql_next(recording, row)) {
        struct site *site = process_site(process, sqlite3_column_int64(row, 0));
        if (site)
            site->holder = holder_id(sql_column_text(row, 9), sqlite3_column_int(row, 15),
                                     sql_column_text(row, 10));
        if (!site || (!site->scan && !seen->is_last))
            continue;
        struct reachability *scan = reachability_of(site);
        // These two are traits of the site, so they hold for an earlier moment too.
        scan->refuted = column_count(row, 1);
        scan->head = process_site(process, sql_column_known(row, 2));
        if (!seen->is_last)
            continue;
        int64_t *const figures[] = {&scan->lost,     &scan->lost_bytes,
                                    &scan->indirect, &scan->indirect_bytes,
                                    &scan->retained, &scan->retained_bytes};
        for (int i = 0; i < (int)G_N_ELEMENTS(figures); i++)
            *figures[i] = column_count(row, 3 + i);
        scan->root = column_shared(process->private->source->model, row, 9);
        scan->root_is_variable = sqlite3_column_int(row, 15);
        parse_path(process, sql_column_text(row, 10), scan);
        scan->cycle = parse_cycle(sql_column_text(row, 11));
        scan->confirmed = column_count(row, 12);
        scan->births = column_count(row, 13);
        int64_t born = sql_column_known(row, 14);
        scan->older_than_scan_before = born >= 0 && born + 1 < seen->tick_before;
    }
}

void scans_read(struct process *process, struct recording *recording)
{
    process->roots = array_new_clearing(sizeof(struct root), root_clear);
    guint count = process->scans->len;
    if (count == 0)
        return;
    const struct scan *last = &g_array_index(process->scans, struct scan, count - 1);
    struct scans_seen seen = {
        .tick = last->tick,
        .tick_before = count > 1 ? (int64_t)last[-1].tick : UNKNOWN,
        .is_last = count == sql_number(recording, "SELECT count(*) FROM scan WHERE process = ?",
                                       sql_int(process->id)),
    };
    process->private->scan_was_asked_for =
        sql_number(recording,
                   "SELECT count(*) FROM scan WHERE process = ? AND tick <= ? AND NOT automatic",
                   sql_int(process->id), sql_int(last->tick)) > 0;
    read_losses(process, recording, &seen);
    read_last_scan(process, recording, &seen);
    sqlite3_stmt *row = sql_query(recording,
                                  "SELECT root, retained, retained_bytes, unread FROM scan_root "
                                  "WHERE process = ? AND ? ORDER BY retained_bytes DESC",
                                  sql_int(process->id), sql_int(seen.is_last));
    while (sql_next(recording, row))
        g_array_append_vals(process->roots,
                            &(struct root){column_copy(row, 0, ""), column_count(row, 1),
                                           column_count(row, 2), sqlite3_column_int(row, 3)},
                            1);
}

int64_t site_lost(const struct site *site)
{
    return site->scan ? MIN(site->scan->lost, site->live) : 0;
}

void losses_add(struct loss_facts *loss, const struct site *site)
{
    const struct reachability *scan = site->scan;
    const GArray *scans = site->process->scans;
    loss->lost.live += site_lost(site);
    loss->lost.bytes += scan->lost_bytes;
    loss->lost_before += scan->lost_before;
    loss->confirmed += MIN(scan->confirmed, site_lost(site));
    loss->refuted += scan->refuted;
    loss->births = MAX(loss->births, scan->births);
    loss->rose |= scan->rose;
    loss->older_than_scan_before |= scan->older_than_scan_before;
    loss->automatic = !site->process->private->scan_was_asked_for;
    loss->at_exit = g_str_equal(g_array_index(scans, struct scan, scans->len - 1).mode, "exit");
}
