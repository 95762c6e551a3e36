#include "model/target.h"

#include "schema/sql.h"
#include "support/client.h"
#include "support/proc.h"

#include <string.h>
#include <sys/stat.h>

enum { RECORDER_TIMEOUT_MS = 1000 };

static void target_free(void *item)
{
    struct target *target = item;
    g_free(target->path);
    g_free(target);
}

static void add_target(GPtrArray *targets, const char *path, int pid)
{
    struct target *target = g_new(struct target, 1);
    *target = (struct target){g_strdup(path), pid};
    g_ptr_array_add(targets, target);
}

static char *ask(const char *recorder, enum control_request_type type)
{
    return client_request(recorder, (struct control_request){.type = type}, NULL,
                          RECORDER_TIMEOUT_MS, NULL);
}

GPtrArray *targets_live(void)
{
    GPtrArray *targets = g_ptr_array_new_with_free_func(target_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) recorders = client_list_recorders();
    for (char **name = recorders; *name; name++) {
        char *path = ask(*name, REQUEST_RECORDING);
        if (path && g_hash_table_add(seen, path))
            add_target(targets, path, 0);
    }
    return targets;
}

struct candidate {
    char *path;
    int64_t modified_ns;
};

static void candidate_clear(void *item)
{
    g_free(((struct candidate *)item)->path);
}

static int64_t modified_ns(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec;
}

static int compare_newest(const void *a, const void *b)
{
    int64_t left = ((const struct candidate *)a)->modified_ns;
    int64_t right = ((const struct candidate *)b)->modified_ns;
    return (left < right) - (left > right);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct candidate *)a)->path, ((const struct candidate *)b)->path);
}

// Damaged recordings are listed too: leaving one out would hide its leaks.
static GArray *recordings_in(const char *folder, GError **error)
{
    g_autoptr(GDir) directory = g_dir_open(folder, 0, error);
    if (!directory)
        return NULL;
    GArray *found = g_array_new(false, false, sizeof(struct candidate));
    g_array_set_clear_func(found, candidate_clear);
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *path =
            g_str_equal(folder, ".") ? g_strdup(name) : g_build_filename(folder, name, NULL);
        // Opening and closing these would drop the locks that SQLite holds for this process.
        if (g_str_has_suffix(name, "-shm") || g_str_has_suffix(name, "-wal"))
            continue;
        int64_t modified = modified_ns(path);
        if (modified < 0 ||
            !(g_pattern_match_simple("tenure.*.db", name) || recording_recognised(path)))
            continue;
        g_autofree char *log = g_strconcat(path, "-wal", NULL);
        int64_t logged = modified_ns(log);
        struct candidate candidate = {g_steal_pointer(&path), MAX(modified, logged)};
        g_array_append_val(found, candidate);
    }
    return found;
}

static bool resolve_folder(GPtrArray *targets, const char *folder, GError **error)
{
    g_autoptr(GArray) found = recordings_in(folder, error);
    if (!found)
        return false;
    if (found->len == 0)
        return fail_with(error, "there is no recording in %s; 'tenure run' makes one", folder);
    g_array_sort(found, compare_paths);
    for (guint i = 0; i < found->len; i++)
        add_target(targets, g_array_index(found, struct candidate, i).path, 0);
    return true;
}

// With a start time, only that very process counts, and not an earlier one that had its pid.
static bool holds_process(const char *path, int pid, int64_t start_time, bool even_detached)
{
    g_autoptr(Recording) recording = recording_open(path, RECORDING_READ, NULL);
    return recording &&
           sql_number(recording,
                      "SELECT count(*) FROM process WHERE pid = ?1 AND (?2 IS NULL OR "
                      "start_time IS NULL OR start_time = ?2) AND (?3 OR state != 'detached')",
                      sql_int(pid), sql_known(start_time), sql_int(even_detached)) > 0;
}

// A young process may not be stored yet, and one that was detached may be attached again.
enum search { SEARCH_STORED, SEARCH_YOUNG, SEARCH_DETACHED, SEARCH_COUNT };

static bool resolve_live_pid(GPtrArray *targets, int pid, int64_t start_time)
{
    for (enum search search = 0; search < SEARCH_COUNT; search++) {
        g_auto(GStrv) recorders = client_list_recorders();
        for (char **name = recorders; *name; name++) {
            g_autofree char *path = ask(*name, REQUEST_RECORDING);
            if (path && search == SEARCH_YOUNG)
                g_free(ask(*name, REQUEST_OBSERVE));
            if (path && holds_process(path, pid, start_time, search == SEARCH_DETACHED)) {
                add_target(targets, path, pid);
                return true;
            }
        }
    }
    return false;
}

static int parse_pid(const char *text)
{
    guint64 pid = 0;
    return g_ascii_string_to_unsigned(text, 10, 1, INT_MAX, &pid, NULL) ? (int)pid : 0;
}

// After `tenure run ... &`, the shell's $! is the launcher, whose first child is the program.
static int pid_behind_launcher(int pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    if (!program || !g_str_has_suffix(program, "/bin/tenure"))
        return pid;
    g_autofree char *children = proc_read("/proc/%d/task/%d/children", pid, pid);
    int child = children ? parse_pid(strsep(&(char *){children}, " ")) : 0;
    return child ? child : pid;
}

static bool resolve_pid(GPtrArray *targets, int pid, GError **error)
{
    pid = pid_behind_launcher(pid);
    struct proc_stat status;
    bool exists = proc_stat(pid, &status);
    int64_t start_time = exists ? status.start_time : -1;
    // The directory comes last, in case a recorder ends.
    if (resolve_live_pid(targets, pid, start_time))
        return true;
    g_autoptr(GArray) found = recordings_in(".", NULL);
    if (found)
        g_array_sort(found, compare_newest);
    for (guint i = 0; found && i < found->len; i++) {
        const char *path = g_array_index(found, struct candidate, i).path;
        if (holds_process(path, pid, start_time, true)) {
            add_target(targets, path, pid);
            return true;
        }
    }
    if (exists)
        return fail_with(
            error,
            "process %d (%s) is not monitored, or not by this user; 'tenure attach %d' "
            "monitors it, and 'tenure ps' lists those that are",
            pid, status.name, pid);
    return fail_with(error,
                     "there is no process %d, and no recording in this directory holds it; name "
                     "its recording as FILE:%d",
                     pid, pid);
}

static bool resolve_newest(GPtrArray *targets, GError **error)
{
    g_autoptr(GArray) found = recordings_in(".", error);
    if (!found)
        return false;
    if (found->len == 0)
        return fail_with(error, "there is no recording in this directory; name one, or a pid from "
                                "'tenure ps'");
    g_array_sort(found, compare_newest);
    add_target(targets, g_array_index(found, struct candidate, 0).path, 0);
    return true;
}

static bool resolve(GPtrArray *targets, const char *argument, GError **error)
{
    bool exists = g_file_test(argument, G_FILE_TEST_EXISTS);
    if (parse_pid(argument) && !(exists && recording_recognised(argument)))
        return resolve_pid(targets, parse_pid(argument), error);
    if (g_file_test(argument, G_FILE_TEST_IS_DIR))
        return resolve_folder(targets, argument, error);
    const char *colon = exists ? NULL : strrchr(argument, ':');
    int pid = colon ? parse_pid(colon + 1) : 0;
    g_autofree char *path = pid ? g_strndup(argument, colon - argument) : g_strdup(argument);
    add_target(targets, path, pid);
    return true;
}

GPtrArray *targets_resolve(const char *const *arguments, GError **error)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(target_free);
    if ((!arguments || !*arguments) && !resolve_newest(targets, error))
        return NULL;
    for (; arguments && *arguments; arguments++)
        if (!resolve(targets, *arguments, error))
            return NULL;
    return g_steal_pointer(&targets);
}
