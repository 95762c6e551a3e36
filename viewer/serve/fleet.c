#include "serve/fleet.h"

#include "cli/output.h"
#include "support/proc.h"

#include <string.h>

struct fleet {
    GPtrArray *folders;
    GPtrArray *fixed;       // Of struct target.
    GHashTable *discovered; // Paths, kept after their recorders have gone. NULL with targets.
    GHashTable *complaints; // Those of the last look.
    int64_t linger_us;
    GHashTable *listed; // The processes of the last scrape, by key_of.
};

static GHashTable *text_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

struct fleet *fleet_new(char **targets, int64_t linger_us, GError **error)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    g_autoptr(GPtrArray) others = g_ptr_array_new_null_terminated(1, NULL, true);
    for (char **target = targets; *target; target++)
        g_ptr_array_add(g_file_test(*target, G_FILE_TEST_IS_DIR) ? folders : others, *target);
    GPtrArray *fixed =
        others->len ? targets_resolve((const char **)others->pdata, error) : g_ptr_array_new();
    if (!fixed)
        return NULL;
    struct fleet *fleet = g_new(struct fleet, 1);
    *fleet = (struct fleet){g_steal_pointer(&folders),
                            fixed,
                            *targets ? NULL : text_set_new(),
                            text_set_new(),
                            linger_us,
                            text_set_new()};
    return fleet;
}

void fleet_free(struct fleet *fleet)
{
    g_ptr_array_unref(fleet->folders);
    g_ptr_array_unref(fleet->fixed);
    g_clear_pointer(&fleet->discovered, g_hash_table_unref);
    g_hash_table_unref(fleet->complaints);
    g_hash_table_unref(fleet->listed);
    g_free(fleet);
}

bool fleet_process_is_up(const struct process *process)
{
    return process->state == PROCESS_RUNNING ||
           (process->state == PROCESS_UNKNOWN && process->start_time != UNKNOWN &&
            g_str_equal(process->host, g_get_host_name()) &&
            proc_alive(process->pid, process->start_time));
}

struct look {
    struct fleet *fleet;
    struct fleet_view view;
    GHashTable *complaints;
};

static void complain(struct look *look, const GError *error)
{
    if (!g_hash_table_add(look->complaints, g_strdup(error->message)))
        return;
    look->view.unreadable++;
    if (!g_hash_table_contains(look->fleet->complaints, error->message))
        cli_say("%s", error->message);
}

static void open_target(struct look *look, const struct target *target)
{
    g_autoptr(GError) error = NULL;
    look->view.recordings++;
    if (!model_add(look->view.model, target, &error))
        complain(look, error);
}

static void open_folder(struct look *look, const char *folder)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) targets = targets_resolve((const char *[]){folder, NULL}, &error);
    for (guint i = 0; targets && i < targets->len; i++)
        open_target(look, targets->pdata[i]);
    if (error && error->domain == G_FILE_ERROR) // An empty folder is no fault here.
        complain(look, error);
}

static void open_discovered(struct look *look)
{
    GHashTable *discovered = look->fleet->discovered;
    g_autoptr(GPtrArray) live = targets_live();
    for (guint i = 0; i < live->len; i++)
        g_hash_table_add(discovered, g_strdup(((struct target *)live->pdata[i])->path));
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(discovered), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next)
        if (g_file_test(path->data, G_FILE_TEST_EXISTS))
            open_target(look, &(struct target){path->data});
}

static gboolean is_missing_from(void *path, void *value G_GNUC_UNUSED, void *paths)
{
    return !g_hash_table_contains(paths, path);
}

static char *key_of(const struct process *process)
{
    return g_strdup_printf("%" G_GINT64_FORMAT " %s", process->id, process->path);
}

// Short-lived children would each bring series that are never seen again. A kill is news, though,
// and so is the end of a process that was shown to be up.
static bool is_current(const struct fleet *fleet, const struct process *process)
{
    if (fleet_process_is_up(process))
        return true;
    g_autofree char *key = key_of(process);
    return g_get_real_time() - process->observed_at < fleet->linger_us &&
           process->state != PROCESS_EXECED &&
           (process->tick > process->old_after_ticks || process->oom_killed > 0 ||
            process->state == PROCESS_UNKNOWN || g_hash_table_contains(fleet->listed, key));
}

// Those that are up, then those that have run longest.
static int compare_standing(const void *left, const void *right)
{
    int64_t keys[2][2];
    for (int i = 0; i < 2; i++) {
        const struct process *process = *(struct process *const *)(i ? right : left);
        keys[i][0] = process->state == PROCESS_RUNNING;
        keys[i][1] = process->observed_at - process->started_at;
    }
    int key = keys[0][0] == keys[1][0];
    return (keys[0][key] < keys[1][key]) - (keys[0][key] > keys[1][key]);
}

static GPtrArray *choose_processes(struct look *look, bool with_ended)
{
    const GPtrArray *all = model_processes(look->view.model);
    GPtrArray *current = g_ptr_array_new();
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < all->len; i++) {
        struct process *process = all->pdata[i];
        if (with_ended ? is_current(look->fleet, process) : process->state == PROCESS_RUNNING) {
            g_ptr_array_add(current, process);
            g_hash_table_add(paths, (char *)process->path);
        }
    }
    if (with_ended && look->fleet->discovered)
        g_hash_table_foreach_remove(look->fleet->discovered, is_missing_from, paths);

    g_ptr_array_sort(current, compare_standing);
    look->view.left_out = MAX((int64_t)current->len - FLEET_MAX_PROCESSES, 0);
    g_ptr_array_set_size(current, MIN((int)current->len, FLEET_MAX_PROCESSES));
    if (with_ended)
        g_hash_table_remove_all(look->fleet->listed);
    for (guint i = 0; with_ended && i < current->len; i++)
        g_hash_table_add(look->fleet->listed, key_of(current->pdata[i]));
    return current;
}

// Damage in one recording must not hide the others.
static void visit_readable(struct look *look, const GPtrArray *processes, fleet_visitor *visit,
                           void *context)
{
    g_autoptr(GHashTable) readable = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        g_autoptr(GError) error = NULL;
        if (!process_load_sites(process, &error)) {
            complain(look, error);
            continue;
        }
        g_hash_table_add(readable, process);
        if (visit)
            visit(process, context);
        if (processes->len > 1)
            process_shed(process);
    }
    model_keep_only(look->view.model, readable);
}

struct fleet_view fleet_look(struct fleet *fleet, const struct selection *selection,
                             bool with_ended, fleet_visitor *visit, void *context)
{
    struct look look = {fleet, {model_new(selection)}, text_set_new()};
    for (guint i = 0; i < fleet->fixed->len; i++)
        open_target(&look, fleet->fixed->pdata[i]);
    for (guint i = 0; i < fleet->folders->len; i++)
        open_folder(&look, fleet->folders->pdata[i]);
    if (fleet->discovered)
        open_discovered(&look);
    g_autoptr(GPtrArray) chosen = choose_processes(&look, with_ended);
    visit_readable(&look, chosen, visit, context);
    g_hash_table_unref(fleet->complaints);
    fleet->complaints = look.complaints;
    return look.view;
}
