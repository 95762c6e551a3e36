#include "recorder/recorder.h"

#include "recorder/admission.h"
#include "recorder/children.h"
#include "recorder/lifecycle.h"
#include "recorder/requests.h"
#include "recorder/standing.h"
#include "recorder/store/store.h"
#include "recorder/stragglers.h"

static char *recording_path(const struct settings *settings, const char *program, pid_t command)
{
    g_autofree char *name = g_path_get_basename(program);
    g_autofree char *usual = g_strdup_printf("tenure.%.200s.%d.db", name, command);
    const char *path = settings->output ? settings->output : usual;
    g_autofree char *folder = g_get_current_dir();
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

static void observe_out_of_turn(struct process *process)
{
    if (process->being_observed)
        return;
    lifecycle_observe(process);
    process->due_us = process->observed_us + process->settings->tick_us;
}

struct recorder *recorder_new(const char *program, pid_t command, const char *address_file,
                              GError **error)
{
    static struct recorder recorder;
    recorder = (struct recorder){.run = {.settings = settings_new(),
                                         .command = command,
                                         .is_standing = address_file != NULL,
                                         .started_us = g_get_monotonic_time(),
                                         .processes = g_ptr_array_new(),
                                         .observe = observe_out_of_turn},
                                 .loop = g_main_loop_new(NULL, false),
                                 .children = children_new(),
                                 .stragglers = stragglers_new(),
                                 .address_file = address_file};
    if (!settings_read_environment(recorder.run.settings, environ, error) ||
        !(address_file ? standing_listen(&recorder, error)
                       : requests_listen(&recorder, NULL, error)))
        return NULL;
    g_autofree char *path = recording_path(recorder.run.settings, program, command);
    recorder.store = store_new(&recorder.run, path, error);
    if (!recorder.store)
        return NULL;
    rounds_start(&recorder);
    if (address_file)
        admit_survivors(&recorder);
    return &recorder;
}
