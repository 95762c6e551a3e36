// Reads processes, with their limits and warnings, and notices when one has moved on.
#include "model/private.h"

#include "text/words.h"

#include <jansson.h>

#define SELECT_PROCESSES                                                                      \
    "SELECT process.id, tick, observed_at, state, final, exit_code, signal, oom_killed, "     \
    "(SELECT count(*) FROM warning WHERE process = process.id), run, control, host, parent, " \
    "pid, start_time, program, command, labels, heap_mode, tick_us, old_after_ticks, "        \
    "process.started_at, (SELECT count(*) FROM scan WHERE process = process.id), "            \
    "runtime, attached FROM process JOIN run ON run.id = process.run "

enum column {
    ID,
    TICK,
    OBSERVED_AT,
    STATE,
    FINAL,
    EXIT_CODE,
    SIGNAL,
    OOM_KILLED,
    WARNINGS,
    RUN,
    CONTROL,
    HOST,
    PARENT,
    PID,
    START_TIME,
    PROGRAM,
    COMMAND,
    LABELS,
    HEAP_MODE,
    TICK_US,
    OLD_AFTER_TICKS,
    STARTED_AT,
    SCANS,
    RUNTIME,
    ATTACHED,
};

static void label_clear(void *item)
{
    g_free(((struct label *)item)->key);
    g_free(((struct label *)item)->value);
}

static void limit_clear(void *item)
{
    g_free(((struct limit *)item)->name);
    g_free(((struct limit *)item)->source);
}

static void warning_clear(void *item)
{
    g_free(((struct warning *)item)->text);
}

static void scan_clear(void *item)
{
    g_free(((struct scan *)item)->mode);
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct label *)a)->key, ((const struct label *)b)->key);
}

static GArray *parse_labels(const char *text)
{
    GArray *labels = array_new_clearing(sizeof(struct label), label_clear);
    json_auto_t *object = json_loads(text ? text : "", 0, NULL);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value)
    {
        if (json_is_string(value))
            g_array_append_vals(
                labels, &(struct label){g_strdup(key), g_strdup(json_string_value(value))}, 1);
    }
    g_array_sort(labels, compare_labels);
    return labels;
}

static struct process *process_new(struct source *source, sqlite3_stmt *row)
{
    struct process *process = g_new(struct process, 1);
    *process = (struct process){
        .path = source->path,
        .id = sqlite3_column_int64(row, ID),
        .parent_id = column_figure(row, PARENT),
        .pid = sqlite3_column_int(row, PID),
        .start_time = column_figure(row, START_TIME),
        .host = column_copy(row, HOST, ""),
        .program = column_copy(row, PROGRAM, ""),
        .command = column_copy(row, COMMAND, ""),
        .labels = parse_labels(sql_column_text(row, LABELS)),
        .tick_us = column_figure(row, TICK_US),
        .old_after_ticks = sqlite3_column_int(row, OLD_AFTER_TICKS),
        .started_at = column_figure(row, STARTED_AT),
        .limits = array_new_clearing(sizeof(struct limit), limit_clear),
        .warnings = array_new_clearing(sizeof(struct warning), warning_clear),
        .scans = array_new_clearing(sizeof(struct scan), scan_clear),
        .private = g_new(struct process_private, 1),
    };
    process->name = process_called(process);
    *process->private = (struct process_private){
        .source = source,
        .run = sqlite3_column_int64(row, RUN),
    };
    if (process->tick_us <= 0 || process->started_at < 0)
        source_damaged(source, "a process");
    g_hash_table_insert(source->processes, &process->id, process);
    g_ptr_array_add(source->in_order, process);
    return process;
}

void process_free(struct process *process)
{
    process_unload(process);
    g_free(process->host);
    g_free(process->control);
    g_free(process->program);
    g_free(process->name);
    g_free(process->command);
    g_free(process->heap_mode);
    g_array_unref(process->labels);
    g_free(process->distress);
    g_array_unref(process->limits);
    g_array_unref(process->warnings);
    g_array_unref(process->scans);
    g_free(process->private);
    g_free(process);
}

// Takes `text`.
static void warn(struct process *process, char *text, bool incomplete)
{
    g_array_append_vals(process->warnings, &(struct warning){text, incomplete}, 1);
    process->incomplete |= incomplete;
}

static void read_warnings(struct process *process, struct recording *recording)
{
    g_array_set_size(process->warnings, 0);
    process->incomplete = false;
    sqlite3_stmt *row = sql_query(
        recording, "SELECT text, incomplete FROM warning WHERE process = ?", sql_int(process->id));
    while (sql_next(recording, row))
        warn(process, column_copy(row, 0, ""), sqlite3_column_int(row, 1));
}

// At an earlier moment, what counted against a limit comes from that moment's sample.
static void read_limits(struct process *process, struct recording *recording)
{
    g_array_set_size(process->limits, 0);
    sqlite3_stmt *row = sql_query(
        recording,
        "SELECT resource, source, maximum, iif(?2 IS NULL, used, (SELECT CASE resource "
        "WHEN 'memory' THEN memory_used WHEN 'descriptors' THEN descriptors "
        "WHEN 'threads' THEN threads WHEN 'mappings' THEN mappings END FROM sample "
        "WHERE process = ?1 AND tick = ?2)) FROM process_limit WHERE process = ?1 "
        "ORDER BY resource NOT IN ('memory', 'java heap', 'descriptors'), resource DESC",
        sql_int(process->id), sql_known(process->rewound ? (int64_t)process->tick : UNKNOWN));
    while (sql_next(recording, row)) {
        struct limit limit = {
            .resource = resource_named(sql_column_text(row, 0) ?: ""),
            .name = column_copy(row, 0, ""),
            .source = column_copy(row, 1, ""),
            .maximum = sqlite3_column_int64(row, 2),
            .used = column_figure(row, 3),
            .exhausted_in_s = UNKNOWN,
        };
        g_array_append_val(process->limits, limit);
    }
}

static void read_scans(struct process *process, struct recording *recording)
{
    g_array_set_size(process->scans, 0);
    sqlite3_stmt *row = sql_query(recording,
                                  "SELECT tick, started_at, duration_us, mode FROM scan "
                                  "WHERE process = ? ORDER BY id",
                                  sql_int(process->id));
    while (sql_next(recording, row))
        if (!process->rewound || sqlite3_column_int64(row, 0) <= process->tick)
            g_array_append_vals(process->scans,
                                &(struct scan){sqlite3_column_int(row, 0), column_figure(row, 1),
                                               column_figure(row, 2), column_copy(row, 3, "")},
                                1);
}

// Goes back to the nearest observation that the sites' history can also answer for. The last one
// may follow a shutdown, so it stands for an earlier moment only if no other is kept.
static void rewind_to(struct process *process, struct recording *recording, int64_t moment)
{
    process->private->unborn = moment < process->started_at;
    sqlite3_stmt *row = sql_query(
        recording,
        "SELECT tick, observed_at FROM sample WHERE process = ?1 AND tick < ?3 AND "
        "coalesce((SELECT first_tick FROM history WHERE process = ?1 AND tick > sample.tick "
        "ORDER BY tick LIMIT 1) > sample.tick, true) ORDER BY abs(observed_at - ?2), tick LIMIT 1",
        sql_int(process->id), sql_int(moment), sql_int(process->tick));
    if (!sql_next(recording, row))
        return;
    process->tick = sqlite3_column_int(row, 0);
    process->observed_at = column_figure(row, 1);
    sqlite3_reset(row);
    process->rewound = true;
    process->state = PROCESS_RUNNING;
    process->final = false;
    process->exit_code = process->signal = process->oom_killed = UNKNOWN;
}

static enum process_state state_named(const char *name)
{
    enum process_state state = 0;
    while (state < PROCESS_UNKNOWN && g_strcmp0(name, process_state_name(state)) != 0)
        state++;
    return state;
}

static void read_state(struct process *process, sqlite3_stmt *row, enum recorder_state recorder)
{
    struct source *source = process->private->source;
    g_free(process->control);
    g_free(process->heap_mode);
    process->control = recorder == RECORDER_GONE ? NULL : column_copy(row, CONTROL, "");
    process->heap_mode = column_copy(row, HEAP_MODE, "");
    process->runtime = runtime_named(sql_column_text(row, RUNTIME));
    process->tick = sqlite3_column_int(row, TICK);
    process->observed_at = column_figure(row, OBSERVED_AT);
    process->state = state_named(sql_column_text(row, STATE));
    process->final = sqlite3_column_int(row, FINAL);
    process->attached = sqlite3_column_int(row, ATTACHED);
    process->exit_code = (int)column_figure(row, EXIT_CODE);
    process->signal = (int)column_figure(row, SIGNAL);
    process->oom_killed = (int)column_figure(row, OOM_KILLED);
    process->private->activity = UNKNOWN;
    process->rewound = process->private->unborn = false;
    if (source->moment && source->moment < process->observed_at)
        rewind_to(process, source->recording, source->moment);
    read_warnings(process, source->recording);
    read_limits(process, source->recording);
    read_scans(process, source->recording);

    if (process->state != PROCESS_RUNNING || process->rewound)
        return;
    struct words when = words_time(process->observed_at);
    if (recorder == RECORDER_GONE) {
        process->state = PROCESS_UNKNOWN;
        warn(process,
             g_strdup_printf("the recording is incomplete: it stops at %s, when the program was "
                             "still running; its recorder was killed, or this is a copy. "
                             "If frames lack names, 'tenure symbolize' adds them",
                             when.text),
             true);
    } else if (recorder == RECORDER_SILENT &&
               g_get_real_time() - process->observed_at > 3 * process->tick_us + G_USEC_PER_SEC) {
        warn(process,
             g_strdup_printf("the recorder does not answer, so the recording is incomplete: these "
                             "figures are from %s",
                             when.text),
             true);
    }
}

// Returns whether the process is new or has moved on.
static bool take_row(struct source *source, sqlite3_stmt *row)
{
    int64_t id = sqlite3_column_int64(row, ID);
    struct process *process = g_hash_table_lookup(source->processes, &id);
    if (!process)
        process = process_new(source, row);
    bool running = g_strcmp0(sql_column_text(row, STATE), "running") == 0;
    enum recorder_state recorder =
        running ? source_recorder(source, process->private->run) : RECORDER_GONE;

    uint64_t version = id_mix(1, sqlite3_column_int64(row, SCANS));
    if (source->moment && source->moment < column_figure(row, OBSERVED_AT)) {
        version = id_mix(version, source->moment); // The past stays as it was.
    } else {
        version = id_mix(id_mix(version, recorder), running);
        for (enum column column = TICK; column <= WARNINGS; column++)
            version = id_mix(version, column == STATE ? 0 : sql_column_known(row, column));
    }
    if (version == process->private->version)
        return false;
    process->private->version = version;
    process_unload(process);
    read_state(process, row, recorder);
    return true;
}

// A process that a restarted recorder took up has a row from each run. Both hold its whole count,
// so only the one that covers the moment is shown.
static void hide_doubles(const struct source *source)
{
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < source->in_order->len; i++) {
        struct process *later = source->in_order->pdata[i];
        struct process *earlier = g_hash_table_lookup(latest, GINT_TO_POINTER(later->pid));
        g_hash_table_insert(latest, GINT_TO_POINTER(later->pid), later);
        if (earlier && !earlier->final && earlier->state != PROCESS_DETACHED &&
            earlier->private->run != later->private->run && earlier->start_time != UNKNOWN &&
            earlier->start_time == later->start_time &&
            ABS(later->started_at - earlier->started_at) < G_TIME_SPAN_MINUTE)
            (earlier->rewound ? later : earlier)->private->unborn = true;
    }
}

// A server may have tens of thousands of ended children, of which only the latest still change.
static int64_t settled_before(const struct source *source)
{
    int64_t newest = 0;
    int64_t oldest_running = INT64_MAX;
    for (guint i = 0; i < source->in_order->len; i++) {
        const struct process *process = source->in_order->pdata[i];
        newest = MAX(newest, process->observed_at);
        if (process->state == PROCESS_RUNNING)
            oldest_running = MIN(oldest_running, process->observed_at);
    }
    return MIN(newest, oldest_running) - G_TIME_SPAN_MINUTE;
}

void processes_read(struct source *source, bool all, bool *changed)
{
    const GPtrArray *known = source->in_order;
    int64_t last_id = all || !known->len ? 0 : ((struct process *)known->pdata[known->len - 1])->id;
    sqlite3_stmt *row = sql_query(
        source->recording,
        SELECT_PROCESSES
        "WHERE process.id >= ? OR observed_at >= ? OR state = 'running' ORDER BY process.id",
        sql_int(last_id), sql_int(settled_before(source)));
    guint rows = 0;
    for (; sql_next(source->recording, row); rows++)
        *changed |= take_row(source, row);
    if (all)
        source->deleted = known->len - rows;
    *changed |= source->moved_on;
    if (*changed)
        hide_doubles(source);
    source->moved_on = false;
}

bool process_read_clock(struct process *process)
{
    struct recording *recording = process->private->source->recording;
    uint32_t before = process->tick;
    sqlite3_stmt *row = sql_query(
        recording,
        "SELECT tick, observed_at FROM process WHERE id = ? AND tick > ? AND state = 'running'",
        sql_int(process->id), sql_int(before));
    while (sql_next(recording, row)) {
        process->tick = sqlite3_column_int(row, 0);
        process->observed_at = column_figure(row, 1);
    }
    if (process->tick != before)
        read_limits(process, recording);
    return process->tick != before;
}

void process_catch_up(struct process *process)
{
    struct source *source = process->private->source;
    if (sql_number(source->recording, "PRAGMA data_version") == source->data_version)
        return;
    sqlite3_stmt *row =
        sql_query(source->recording, SELECT_PROCESSES "WHERE process.id = ?", sql_int(process->id));
    while (sql_next(source->recording, row))
        source->moved_on |= take_row(source, row);
}
