#include "model/private.h"

#include "text/progress.h"
#include "text/words.h"

#include <sys/stat.h>

struct model *model_new(const struct selection *selection)
{
    static const struct selection everything;
    struct model *model = g_new(struct model, 1);
    *model = (struct model){
        .selection = selection ? selection : &everything,
        .sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_free),
        .processes = g_ptr_array_new(),
        .texts = g_string_chunk_new(1 << 16),
        .in_every_worker = g_hash_table_new(NULL, NULL),
        .retired = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .frames = frame_set_new(),
        .modules = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    return model;
}

void model_free(struct model *model)
{
    model_drop_conclusion(model);
    g_ptr_array_unref(model->processes);
    g_ptr_array_unref(model->sources);
    g_hash_table_unref(model->in_every_worker);
    g_ptr_array_unref(model->retired);
    g_hash_table_unref(model->frames);
    g_hash_table_unref(model->modules);
    g_string_chunk_free(model->texts);
    g_clear_error(&model->failure);
    g_free(model);
}

const GPtrArray *model_processes(const struct model *model)
{
    return model->processes;
}

static bool is_named(const struct process *process, int pid)
{
    return pid == 0 || pid == process->pid;
}

static bool is_selected(const struct source *source, const struct process *process)
{
    bool named = false;
    for (guint i = 0; i < source->pids->len; i++)
        named |= is_named(process, g_array_index(source->pids, int, i));
    return named && !process->private->unborn &&
           selection_takes_process(source->model->selection, process);
}

static void list_processes(struct model *model)
{
    model_drop_conclusion(model);
    g_ptr_array_set_size(model->processes, 0);
    for (guint i = 0; i < model->sources->len; i++) {
        const struct source *source = model->sources->pdata[i];
        for (guint j = 0; j < source->in_order->len; j++)
            if (is_selected(source, source->in_order->pdata[j]))
                g_ptr_array_add(model->processes, source->in_order->pdata[j]);
    }
}

static int64_t resolve_moment(const struct source *source, struct moment moment)
{
    int64_t start = INT64_MAX / 2;
    int64_t end = 0;
    for (guint i = 0; i < source->in_order->len; i++) {
        const struct process *process = source->in_order->pdata[i];
        start = MIN(start, process->started_at);
        end = MAX(end, process->observed_at);
    }
    if (moment.from == MOMENT_AFTER_START)
        return start + moment.us;
    return MAX(1, moment.from == MOMENT_BEFORE_END ? end - moment.us : moment.us);
}

static struct source *find_source(const struct model *model, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    for (guint i = 0; i < model->sources->len; i++) {
        struct source *source = model->sources->pdata[i];
        if (source->inode == status.st_ino && source->device == status.st_dev)
            return source;
    }
    return NULL;
}

static struct source *add_source(struct model *model, const char *path, GError **error)
{
    struct source *source = source_open(model, path, error);
    if (!source)
        return NULL;
    bool changed = false;
    bool read = source_update(source, true, &changed, error);
    if (read && model->selection->moment.from != MOMENT_LATEST) {
        source->moment = resolve_moment(source, model->selection->moment);
        read = source_update(source, true, &changed, error);
    }
    if (!read) {
        source_free(source);
        return NULL;
    }
    g_ptr_array_add(model->sources, source);
    return source;
}

static bool add_target(struct model *model, const struct target *target, GError **error)
{
    struct source *source = find_source(model, target->path);
    if (!source && !(source = add_source(model, target->path, error)))
        return false;
    bool found = target->pid == 0;
    for (guint i = 0; i < source->in_order->len; i++)
        found |= is_named(source->in_order->pdata[i], target->pid);
    if (!found)
        return fail_with(error, "%s holds no process %d; 'tenure report %s' lists its processes",
                         target->path, target->pid, target->path);
    for (guint i = 0; i < source->pids->len; i++)
        if (g_array_index(source->pids, int, i) == target->pid)
            return true;
    g_array_append_val(source->pids, target->pid);
    return true;
}

bool model_add(struct model *model, const struct target *target, GError **error)
{
    bool added = add_target(model, target, error);
    list_processes(model);
    return added;
}

static bool explain_no_process(const struct model *model, GError **error)
{
    const struct source *first = model->sources->pdata[0];
    const char *where = model->sources->len == 1 ? first->path : "these recordings";
    if (first->moment && !model->selection->processes)
        return fail_with(error, "no process in %s had started by %s; choose a later --at or --from",
                         where, words_time(first->moment).text);
    if (model->selection->processes)
        return fail_with(
            error,
            "no process in %s matches --process; give a pid, a program's or script's name, a "
            "host or KEY=VALUE",
            where);
    return fail_with(
        error, "no process was recorded in %s; a static or setuid program cannot be monitored",
        where);
}

static bool judge_source(const struct source *source, GError **error)
{
    for (guint i = 0; i < source->in_order->len; i++) {
        struct process *process = source->in_order->pdata[i];
        if (process->private->parts || !is_selected(source, process))
            continue;
        if (!process_load_sites(process, error))
            return false;
        process_shed(process);
    }
    return true;
}

static struct model *open_all(const char *const *targets, const struct selection *selection,
                              bool to_conclude, GError **error)
{
    if (selection && selection->older_than_s > 0 && selection->moment.from != MOMENT_LATEST) {
        fail_with(error, "ages are kept for the last observation only; drop --older-than or --at");
        return NULL;
    }
    g_autoptr(GPtrArray) resolved = targets_resolve(targets, error);
    if (!resolved)
        return NULL;
    g_autoptr(Model) model = model_new(selection);
    struct progress progress = progress_start("Opening recordings");
    bool opened = true;
    for (guint i = 0; opened && i < resolved->len; i++) {
        progress_update(&progress, i, resolved->len);
        opened = add_target(model, resolved->pdata[i], error);
        if (opened && to_conclude && resolved->len > MAX_CONNECTIONS)
            opened = judge_source(model->sources->pdata[model->sources->len - 1], error);
    }
    progress_finish(&progress);
    list_processes(model);
    if (!opened || (model->processes->len == 0 && !explain_no_process(model, error)))
        return NULL;
    return g_steal_pointer(&model);
}

struct model *model_open(const char *const *targets, const struct selection *selection,
                         GError **error)
{
    return open_all(targets, selection, false, error);
}

struct model *model_open_to_conclude(const char *const *targets, const struct selection *selection,
                                     GError **error)
{
    return open_all(targets, selection, true, error);
}

static struct process *parent_of(const struct process *process)
{
    return g_hash_table_lookup(process->private->source->processes, &process->parent_id);
}

struct process *model_keep_family(struct model *model, int pid)
{
    struct process *last = NULL;
    for (guint i = 0; i < model->processes->len; i++)
        if (((struct process *)model->processes->pdata[i])->pid == pid)
            last = model->processes->pdata[i];
    if (!last)
        return model_main_process(model);
    g_autoptr(GHashTable) family = g_hash_table_new(NULL, NULL);
    for (struct process *image = last; image && image->pid == pid; image = parent_of(image))
        if (!g_hash_table_add(family, image))
            break;
    for (guint i = 0; i < model->processes->len; i++)
        if (g_hash_table_contains(family, parent_of(model->processes->pdata[i])))
            g_hash_table_add(family, model->processes->pdata[i]);
    model_keep_only(model, family);
    return last;
}

void model_keep_only(struct model *model, GHashTable *processes)
{
    model_drop_conclusion(model);
    guint kept = 0;
    for (guint i = 0; i < model->processes->len; i++)
        if (g_hash_table_contains(processes, model->processes->pdata[i]))
            model->processes->pdata[kept++] = model->processes->pdata[i];
    g_ptr_array_set_size(model->processes, (int)kept);
}

static bool update_sources(struct model *model, bool force, bool *changed, GError **error)
{
    bool read = true;
    *changed = false;
    for (guint i = 0; read && i < model->sources->len; i++)
        read = source_update(model->sources->pdata[i], force, changed, error);
    if (*changed)
        list_processes(model);
    return read;
}

bool model_refresh(struct model *model, bool *changed, GError **error)
{
    bool ignored = false;
    return update_sources(model, false, changed ? changed : &ignored, error);
}

bool model_is_littered(const struct model *model)
{
    for (guint i = 0; i < model->sources->len; i++) {
        const struct source *source = model->sources->pdata[i];
        if (source->deleted > source->in_order->len / 4)
            return true;
    }
    return false;
}

bool model_set_moment(struct model *model, int64_t at, GError **error)
{
    for (guint i = 0; i < model->sources->len; i++)
        ((struct source *)model->sources->pdata[i])->moment = at;
    g_hash_table_remove_all(model->in_every_worker);
    bool changed = false;
    return update_sources(model, true, &changed, error);
}

bool model_check(struct model *model, GError **error)
{
    if (!model->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&model->failure));
    return false;
}
