// Labelled handles: reads them, groups sockets by peer, and has each group diagnosed.
#include "model/private.h"

#include "judge/parameters.h"

#include <string.h>

enum { FRESH_REPLY_S = 1 };

static void handle_free(void *item)
{
    g_free(((struct handle *)item)->label);
    g_free(item);
}

static void label_count_clear(void *item)
{
    g_free(((struct label_count *)item)->label);
}

GArray *label_counts_new(void)
{
    return array_new_clearing(sizeof(struct label_count), label_count_clear);
}

static void peer_free(void *item)
{
    struct peer *peer = item;
    g_free(peer->label);
    g_ptr_array_unref(peer->handles);
    g_free(peer);
}

static double seconds_since(int64_t at, int64_t until)
{
    return at == UNKNOWN ? UNKNOWN : (double)MAX(0, until - at) / 1e6;
}

static void read_rows(struct process *process)
{
    process->private->sees_states = false;
    struct source *source = process->private->source;
    // Very many sockets are read only now and then, and may have been used since.
    int64_t read_at =
        sql_number(source->recording,
                   "SELECT coalesce(sockets_read_at, observed_at) FROM process WHERE id = ?",
                   sql_int(process->id));
    sqlite3_stmt *row = sql_query(
        source->recording,
        "SELECT site, label, born_at, used_at, descriptor, bytes, inherited, state, role, "
        "unread_bytes, awaiting_reply, use_stack, use_thread, tcp FROM handle WHERE process = ? "
        "ORDER BY site, born_at, serial",
        sql_int(process->id));
    while (sql_next(source->recording, row)) {
        struct site *site = process_site(process, sqlite3_column_int64(row, 0));
        if (!site)
            continue;
        struct handle *handle = g_new(struct handle, 1);
        *handle = (struct handle){
            .site = site,
            .label = column_copy(row, 1, NULL),
            .age_s = seconds_since(column_figure(row, 2), process->observed_at),
            .idle_s = seconds_since(column_figure(row, 3), MIN(read_at, process->observed_at)),
            .descriptor = (int)column_figure(row, 4),
            .bytes = column_figure(row, 5),
            .inherited = sqlite3_column_int(row, 6),
            .state = column_shared(source->model, row, 7),
            .role = column_shared(source->model, row, 8),
            .unread_bytes = column_figure(row, 9),
            .awaiting_reply = (int)column_figure(row, 10),
            .use_stack = column_figure(row, 11),
            .use_thread = column_figure(row, 12),
            .tcp = sqlite3_column_int(row, 13),
        };
        process->private->sees_states |= kind_traits[site->kind].has_peer && handle->state;
        // A reply that had just come, at a reading long before the end, has most likely been read.
        if (process->state == PROCESS_EXITED && handle->unread_bytes > 0 && handle->idle_s >= 0 &&
            handle->idle_s < FRESH_REPLY_S &&
            seconds_since(read_at, process->observed_at) >
                FRESH_REPLY_S + (double)process->tick_us / 1e6)
            handle->unread_bytes = UNKNOWN;
        if (!site->handles)
            site->handles = g_ptr_array_new_with_free_func(handle_free);
        g_ptr_array_add(site->handles, handle);
    }
    row = sql_query(source->recording,
                    "SELECT site, label, live, 0 FROM label_count WHERE process = ?1 UNION ALL "
                    "SELECT site, label, live, 1 FROM peak_label WHERE process = ?1 "
                    "ORDER BY site, live DESC, label",
                    sql_int(process->id));
    while (sql_next(source->recording, row)) {
        struct site *site = process_site(process, sqlite3_column_int64(row, 0));
        if (!site)
            continue;
        GArray **labels = sqlite3_column_int(row, 3) ? &site->peak_labels : &site->labels;
        if (!*labels)
            *labels = label_counts_new();
        g_array_append_vals(
            *labels, &(struct label_count){column_copy(row, 1, ""), column_figure(row, 2)}, 1);
    }
    row = sql_query(source->recording, "SELECT stack FROM socket_writer WHERE process = ?",
                    sql_int(process->id));
    while (sql_next(source->recording, row))
        g_array_append_vals(process->private->writers, &(int64_t){column_figure(row, 0)}, 1);
}

// `places` maps a stack to its text, for the many handles that share one.
static const char *last_use_of(const struct handle *handle, GHashTable *places)
{
    if (handle->use_stack == UNKNOWN)
        return NULL;
    char *place = g_hash_table_lookup(places, &handle->use_stack);
    if (!place) {
        g_autofree struct stack *stack =
            last_use_stack(handle, handle->site->process->private->harmless_writers);
        const struct frame *frame = stack_blamed(stack);
        if (!frame)
            return NULL;
        place = frame->line ? frame_place(frame) : frame_name(frame);
        g_hash_table_insert(places, (void *)&handle->use_stack, place);
    }
    return place;
}

static void mark_affected(struct site *site, const struct diagnosis *diagnosis)
{
    if (!site->diagnosis || diagnosis->verdict > site->diagnosis->verdict)
        site->diagnosis = diagnosis;
}

static struct handle_facts facts_of(const struct handle *handle)
{
    return (struct handle_facts){
        .state = handle->state,
        .role = handle->role,
        .age_s = handle->age_s,
        .idle_s = handle->idle_s,
        .unread_bytes = handle->unread_bytes,
        .awaiting_reply = handle->awaiting_reply,
        .inherited = handle->inherited,
        .unlisted = !handle->state && handle->site->process->private->sees_states && handle->tcp,
        .caller_blocked = handle->caller_blocked,
    };
}

// The older half decides, since a socket that is about to be abandoned has just been used.
static void note_use(struct site *site)
{
    guint counted = site->handles ? (site->handles->len + 1) / 2 : 0;
    const struct timeline *timeline = site->process->private->timeline;
    const struct handle *newest = counted && site->handles->len >= site->live
                                      ? site->handles->pdata[site->handles->len - 1]
                                      : NULL;
    guint used = 0;
    guint finished = 0;
    guint reached = 0;
    for (guint i = 0; i < counted; i++) {
        struct handle_facts facts = facts_of(site->handles->pdata[i]);
        used += diagnosis_is_in_use(timeline, &facts, newest ? newest->age_s : -1);
        finished += g_strcmp0(facts.state, "finished") == 0;
        reached += g_strcmp0(facts.state, "reachable") == 0;
    }
    // A program that closed them all at its exit had kept track of them.
    site->in_use =
        kind_traits[site->kind].has_peer && (counted ? 2 * used >= counted : site->live == 0);
    site->finished = 2 * finished > counted;
    site->reached = 2 * reached > counted || reached >= PILE_OF_COPIES;
}

// Only the last observation's handles are kept. They are not shown for an earlier moment, but they
// still tell what sort of handles each site holds.
void handles_read(struct process *process)
{
    process->peers = g_ptr_array_new_with_free_func(peer_free);
    process->private->writers = g_array_new(false, false, sizeof(int64_t));
    read_rows(process);
    for (guint i = 0; i < process->private->sites->len; i++) {
        struct site *site = process->private->sites->pdata[i];
        note_use(site);
        if (site->labels) {
            const struct label_count *counts = (struct label_count *)site->labels->data;
            int64_t all = 0;
            for (guint j = 0; j < site->labels->len; j++)
                all += counts[j].live;
            site->commonest_label =
                g_string_chunk_insert_const(process->private->source->model->texts, counts->label);
            site->share_alike = (double)counts->live / (double)MAX(MAX(all, site->live), 1);
        }
        if (process->rewound) {
            g_clear_pointer(&site->handles, g_ptr_array_unref);
            g_clear_pointer(&site->labels, g_array_unref);
        }
    }
}

static bool is_outgoing(const struct handle *handle)
{
    return handle->label && g_strcmp0(handle->role, "connected") == 0;
}

// Whether --follow made it: every other lease is a known library's, a runtime's, or marked.
static bool is_followed(const struct site *site)
{
    if (site->kind != KIND_LEASE || site_releaser(site) ||
        g_strcmp0(site->acquirer, "TENURE_ACQUIRED") == 0)
        return false;
    g_autofree struct stack *stack = process_stack(site->process, site->stack);
    return stack->depth > 0 && stack->frames[0]->address != UNKNOWN;
}

static const struct diagnosis *diagnose(const GPtrArray *handles, const char *label, int64_t live)
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    g_autofree struct handle_facts *facts = g_new(struct handle_facts, handles->len);
    for (guint i = 0; i < handles->len; i++) {
        const struct handle *handle = handles->pdata[i];
        facts[i] = facts_of(handle);
        facts[i].last_use = last_use_of(handle, places);
        if (g_hash_table_add(seen, handle->site))
            g_ptr_array_add(sites, handle->site);
    }
    g_auto(SiteSum) sum = sites_sum((struct site **)sites->pdata, sites->len);
    const struct process *process = ((struct site *)sites->pdata[0])->process;
    const struct process_private *private = process->private;
    struct diagnosis found = diagnose_group(
        private->timeline, &(struct group_facts){
                               .kind = sum.facts.past.kind,
                               .label = label,
                               .handles = facts,
                               .handle_count = handles->len,
                               .live = live,
                               .history = sum.facts.past.history,
                               .history_count = sum.history->len,
                               .reused = site_is_reused(sites->pdata[0]),
                               .may_be_cache = is_followed(sites->pdata[0]),
                               .polls = stalls_are_polls(process, label),
                               .short_lived = ((struct site *)sites->pdata[0])->short_lived,
                           });
    if (found.condition == CONDITION_NONE)
        return NULL;
    struct diagnosis *diagnosis = g_memdup2(&found, sizeof found);
    g_ptr_array_add(private->diagnoses, diagnosis);
    for (guint i = 0; i < handles->len; i++) {
        struct handle *handle = handles->pdata[i];
        if (diagnosis_affects(diagnosis, private->timeline, &facts[i])) {
            handle->diagnosis = diagnosis;
            handle->culprit = (ptrdiff_t)i == diagnosis->culprit;
            mark_affected(handle->site, diagnosis);
        }
    }
    return diagnosis;
}

// A client's port is arbitrary, so accepted sockets group by its address alone.
static char *peer_label(const struct handle *handle)
{
    const char *port = strrchr(handle->label, ':');
    if (port && g_strcmp0(handle->role, "accepted") == 0 && g_ascii_isdigit(port[1]))
        return g_strdup_printf("%.*s:*", (int)(port - handle->label), handle->label);
    return g_strdup(handle->label);
}

static void add_to_peer(GHashTable *peers, struct handle *handle)
{
    g_autofree char *label = peer_label(handle);
    g_autofree char *key = g_strconcat(is_outgoing(handle) ? ">" : "<", label, NULL);
    struct peer *peer = g_hash_table_lookup(peers, key);
    if (!peer) {
        peer = g_new(struct peer, 1);
        *peer = (struct peer){.label = g_steal_pointer(&label), .handles = g_ptr_array_new()};
        g_hash_table_insert(peers, g_steal_pointer(&key), peer);
        g_ptr_array_add(handle->site->process->peers, peer);
    }
    peer->live++;
    g_ptr_array_add(peer->handles, handle);
}

static int compare_oldest(const void *a, const void *b)
{
    return COMPARE((*(struct handle *const *)b)->age_s, (*(struct handle *const *)a)->age_s);
}

static int compare_peers(const void *a, const void *b)
{
    return COMPARE((*(struct peer *const *)b)->live, (*(struct peer *const *)a)->live);
}

// `waiting` maps a thread to the peer that it waits for. One that has left several replies unread
// here has no excuse for any.
static void excuse_replies(const struct peer *peer, GHashTable *waiting)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < peer->handles->len; i++) {
        struct handle *handle = peer->handles->pdata[i];
        const struct peer *awaited = g_hash_table_lookup(waiting, &handle->use_thread);
        if (handle->unread_bytes <= 0 || !awaited || awaited == peer)
            continue;
        struct handle *first = g_hash_table_lookup(firsts, &handle->use_thread);
        if (first) {
            first->caller_blocked = false;
        } else {
            handle->caller_blocked = true;
            g_hash_table_insert(firsts, &handle->use_thread, handle);
        }
    }
}

// A thread that fans out asks every peer before it reads any reply. While it waits for a slow one,
// one reply from each of the others lies unread.
static void excuse_fan_outs(const GPtrArray *peers)
{
    g_autoptr(GHashTable) waiting = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < peers->len; i++) {
        const GPtrArray *handles = ((struct peer *)peers->pdata[i])->handles;
        for (guint j = 0; j < handles->len; j++) {
            struct handle *handle = handles->pdata[j];
            struct handle_facts facts = facts_of(handle);
            if (handle->use_thread != UNKNOWN && diagnosis_is_waiting(&facts))
                g_hash_table_insert(waiting, &handle->use_thread, peers->pdata[i]);
        }
    }
    for (guint i = 0; g_hash_table_size(waiting) > 0 && i < peers->len; i++)
        excuse_replies(peers->pdata[i], waiting);
}

void handles_diagnose(struct process *process)
{
    process->private->harmless_writers = harmless_writers(process);
    g_autoptr(GHashTable) peers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < process->private->sites->len; i++) {
        struct site *site = process->private->sites->pdata[i];
        if (!site->handles || site->hidden)
            continue;
        g_autoptr(GPtrArray) rest = g_ptr_array_new();
        for (guint j = 0; j < site->handles->len; j++) {
            struct handle *handle = site->handles->pdata[j];
            // A sample of what an ended child inherited would give its peers a wrong count.
            bool is_sample = handle->inherited && site->handles->len < site->live &&
                             site->process->state != PROCESS_RUNNING;
            if (kind_traits[site->kind].has_peer && handle->label && !is_sample)
                add_to_peer(peers, handle);
            if (!kind_traits[site->kind].has_peer || !is_outgoing(handle))
                g_ptr_array_add(rest, handle);
        }
        bool one_label = site->labels && site->labels->len == 1;
        if (rest->len)
            diagnose(rest,
                     one_label ? g_array_index(site->labels, struct label_count, 0).label : NULL,
                     site->live - (site->handles->len - rest->len));
    }
    excuse_fan_outs(process->peers);
    for (guint i = 0; i < process->peers->len; i++) {
        struct peer *peer = process->peers->pdata[i];
        g_ptr_array_sort(peer->handles, compare_oldest);
        peer->outgoing = is_outgoing(peer->handles->pdata[0]);
        if (peer->outgoing)
            peer->diagnosis = diagnose(peer->handles, peer->label, peer->live);
    }
    g_ptr_array_sort(process->peers, compare_peers);
}
