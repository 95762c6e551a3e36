#include "recorder/store/writers.h"
#include "recorder/tally/labels.h"

enum { HANDLES_LISTED = 100, LABELS_LISTED = 100, WRITERS_LISTED = 256 };

// A server may fork a child for each connection, so one that has ended keeps only a sample of what
// it merely inherited. Its parent lists it all.
enum { INHERITED_LISTED = 10 };

static const char *state_of(const struct handle *handle)
{
    if (handle->flags & ROW_COLLECTED)
        return "collected";
    if (handle->flags & (ROW_WAITING | ROW_REACHED))
        return handle->flags & ROW_WAITING ? "waiting" : "reachable";
    if (handle->site->kind == KIND_THREAD)
        return handle->flags & ROW_FINISHED ? "finished" : "running";
    return handle->activity.state;
}

static const char *role_of(const struct handle *handle)
{
    static const char *const roles[] = {[SOCKET_BOUND] = "bound",
                                        [SOCKET_LISTENING] = "listening",
                                        [SOCKET_CONNECTED] = "connected",
                                        [SOCKET_ACCEPTED] = "accepted",
                                        [SOCKET_PAIRED] = "paired"};
    if (g_strcmp0(handle->activity.state, "LISTEN") == 0)
        return roles[SOCKET_LISTENING];
    return handle->role < G_N_ELEMENTS(roles) ? roles[handle->role] : NULL;
}

int64_t use_stack_row(struct store *store, struct process *process, uint32_t use_site)
{
    struct site_definition definition;
    if (!use_site || !reader_site(process->reader, use_site, &definition))
        return 0;
    return catalog_stack_row(store, process, use_site);
}

static void write_handle(struct store *store, struct process *process, struct handle *handle)
{
    const struct socket_activity *activity = &handle->activity;
    int64_t born_us = MIN((int64_t)(handle->born_ns / 1000), process->observed_us);
    int64_t use_stack = use_stack_row(store, process, handle->use_site);
    sql_run(store->recording,
            "REPLACE INTO handle VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            sql_int(process->stored->row), sql_int(handle->site->number), sql_int(handle->serial),
            sql_text(handle->label ? handle->label->text : NULL),
            sql_int(born_us + process->clock_offset_us), sql_known(handle->descriptor),
            sql_int(handle->bytes), sql_int((handle->flags & ROW_INHERITED) != 0),
            sql_text(state_of(handle)), sql_text(role_of(handle)),
            sql_known(activity->unread_bytes), sql_known(activity->used_at),
            sql_known(activity->awaiting_reply), sql_id(use_stack),
            sql_id(use_stack ? handle->thread_id : 0),
            sql_int(handle->label && label_is_tcp(handle->label->text)));
    handle->stored = true;
    handle->unsaved = false;
}

static void delete_handle(struct store *store, const struct process *process,
                          const struct site *site, int64_t serial)
{
    sql_run(store->recording, "DELETE FROM handle WHERE process = ? AND site = ? AND serial = ?",
            sql_int(process->stored->row), sql_int(site->number), sql_int(serial));
}

static bool is_sampled(const struct process *process, const struct site *site)
{
    return !process_is_running(process) && site->inherited > INHERITED_LISTED;
}

static void write_members(struct store *store, struct process *process, const struct site *site)
{
    struct handle_group *group = site->handles;
    size_t inherited_room = is_sampled(process, site) ? INHERITED_LISTED : SIZE_MAX;
    for (guint i = 0; i < group->departed->len; i++)
        delete_handle(store, process, site, g_array_index(group->departed, int64_t, i));
    g_array_set_size(group->departed, 0);
    size_t room = kind_traits[site->kind].has_peer ? SIZE_MAX : HANDLES_LISTED;
    for (GList *link = group->members.head; link && room > 0; link = link->next) {
        struct handle *handle = link->data;
        bool merely_inherited = handle->flags & ROW_INHERITED && !handle->use_site;
        if (merely_inherited && inherited_room == 0) {
            if (handle->stored)
                delete_handle(store, process, site, handle->serial);
            continue;
        }
        inherited_room -= merely_inherited;
        room--;
        if (handle->unsaved || process->stored->rewrite)
            write_handle(store, process, handle);
    }
    group->members_unsaved = false;
}

// A program that tidies up before it exits would otherwise leave its leak without a label.
static void keep_peak_labels(struct store *store, const struct process *process,
                             const struct site *site)
{
    sql_run(
        store->recording,
        site->held.live >= site->peak
            ? "DELETE FROM peak_label WHERE process = ?1 AND site = ?2"
            : "INSERT INTO peak_label SELECT * FROM label_count WHERE process = ?1 AND site = ?2"
              " AND NOT EXISTS (SELECT * FROM peak_label WHERE process = ?1 AND site = ?2)",
        sql_int(process->stored->row), sql_int(site->number));
}

static void write_labels(struct store *store, const struct process *process,
                         const struct site *site)
{
    const struct counted_label *commonest[LABELS_LISTED + 1];
    bool all_inherited = is_sampled(process, site) && site->inherited == site->held.live;
    size_t room = all_inherited ? INHERITED_LISTED : LABELS_LISTED;
    size_t count = 0;
    GHashTableIter walk;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, site->handles->labels);
         g_hash_table_iter_next(&walk, NULL, &value);) {
        const struct counted_label *label = value;
        size_t place = count;
        for (; place > 0 && commonest[place - 1]->live < label->live; place--)
            commonest[place] = commonest[place - 1];
        commonest[place] = label;
        count += count < room;
    }
    keep_peak_labels(store, process, site);
    sql_run(store->recording, "DELETE FROM label_count WHERE process = ? AND site = ?",
            sql_int(process->stored->row), sql_int(site->number));
    for (size_t i = 0; i < count; i++)
        sql_run(store->recording, "INSERT INTO label_count VALUES (?, ?, ?, ?)",
                sql_int(process->stored->row), sql_int(site->number), sql_text(commonest[i]->text),
                sql_int(commonest[i]->live));
    site->handles->labels_unsaved = false;
}

static void write_writers(struct store *store, struct process *process)
{
    struct handle_table *table = process->handles;
    if (process->stored->rewrite)
        table->last_writer = table->writers_stored = 0;
    while (table->writers_stored < WRITERS_LISTED) {
        uint32_t writer = reader_next_writer(process->reader, table->last_writer);
        if (!writer)
            return;
        table->last_writer = writer;
        table->writers_stored++;
        sql_run(store->recording, "INSERT OR IGNORE INTO socket_writer VALUES (?, ?)",
                sql_int(process->stored->row), sql_id(use_stack_row(store, process, writer)));
    }
}

void write_handles(struct store *store, struct process *process)
{
    if (process->stored->rewrite)
        sql_run(store->recording, "DELETE FROM handle WHERE process = ?",
                sql_int(process->stored->row));
    const GPtrArray *sites = process->handles->grouped;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        bool afresh = process->stored->rewrite || is_sampled(process, site);
        if (site->number && (site->handles->members_unsaved || afresh))
            write_members(store, process, site);
        if (site->number && (site->handles->labels_unsaved || afresh))
            write_labels(store, process, site);
    }
    if (process->sites->totals[KIND_SOCKET].live > 0 || process->stored->rewrite)
        write_writers(store, process);
}
