// What holds each site's objects, as a runtime's walks of its heap found.
#include "model/private.h"

static void read_last_walk(struct process *process, struct recording *recording)
{
    process->walk = (struct walk){0};
    sqlite3_stmt *row = sql_query(recording,
                                  "SELECT id, tick, pause_us, whole FROM walk "
                                  "WHERE process = ? ORDER BY id DESC LIMIT 1",
                                  sql_int(process->id));
    while (sql_next(recording, row))
        process->walk = (struct walk){sqlite3_column_int64(row, 0), sqlite3_column_int(row, 1),
                                      column_figure(row, 2), sqlite3_column_int(row, 3)};
}

static int compare_roots(const void *left, const void *right)
{
    return COMPARE(((const struct root *)right)->retained_bytes,
                   ((const struct root *)left)->retained_bytes);
}

void walks_read(struct process *process, struct recording *recording)
{
    read_last_walk(process, recording);
    sqlite3_stmt *row = sql_query(recording,
                                  "SELECT site, holder, keeper, retained, retained_bytes "
                                  "FROM walk_site WHERE process = ? ORDER BY holder",
                                  sql_int(process->id));
    GArray *roots = process->roots;
    struct root *root = NULL;
    while (sql_next(recording, row)) {
        struct site *site = process_site(process, sqlite3_column_int64(row, 0));
        if (!site)
            continue;
        // A holder is a trait of the site, so it holds for an earlier moment too. Figures do not.
        g_autofree char *holder = column_copy(row, 1, "");
        site->held_by = g_intern_string(holder);
        site->holder = id_mix_text(0, holder);
        site->keeper = sql_column_known(row, 2);
        if (process->rewound && process->walk.tick > process->tick)
            continue;
        site->reached_bytes = column_count(row, 4);
        if (!root || !g_str_equal(root->name, holder)) {
            g_array_append_vals(roots, &(struct root){g_strdup(holder), .of_objects = true}, 1);
            root = &g_array_index(roots, struct root, roots->len - 1);
        }
        // A walk that was cut short saw enough of the site to speak for the rest.
        root->retained += process->walk.whole ? column_count(row, 3) : site->live;
        root->retained_bytes += process->walk.whole ? site->reached_bytes : site->live_bytes;
    }
    g_array_sort(roots, compare_roots);
}

struct stack *keeper_stack(const GPtrArray *sites)
{
    enum { MOST_EXAMINED = 64 };
    const struct site *first = sites->pdata[0];
    struct stack *alone = first->held_by && first->keeper != UNKNOWN
                              ? process_stack(first->process, first->keeper)
                              : NULL;
    for (guint i = 0; alone && alone->depth && i < MIN(sites->len, MOST_EXAMINED); i++) {
        g_autofree struct stack *stack = site_stack(sites->pdata[i]);
        for (size_t at = 0; at < stack->depth; at++) {
            if (line_id(stack->frames[at]) != line_id(alone->frames[0]))
                continue;
            // A library's cache is filled by whoever calls it.
            if (stack->frames[at]->role == FRAME_PROGRAM)
                stack->blamed = at;
            g_free(alone);
            return g_steal_pointer(&stack);
        }
    }
    if (alone && (!alone->depth || alone->frames[0]->role != FRAME_PROGRAM))
        g_clear_pointer(&alone, g_free);
    return alone;
}
