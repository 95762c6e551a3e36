#include "model/private.h"

#include "text/words.h"

#include <signal.h>
#include <string.h>

const char *process_state_name(enum process_state state)
{
    static const char *const names[] = {"running", "exited",   "execed",
                                        "died",    "detached", "unknown"};
    return names[state];
}

bool process_begin_batch(const struct process *process)
{
    struct source *source = process->private->source;
    return source_begin(source, source_late_error(source)) != NULL;
}

void process_end_batch(const struct process *process)
{
    struct source *source = process->private->source;
    source_end(source, source_late_error(source));
}

bool process_sees_heap(const struct process *process)
{
    return g_str_equal(process->heap_mode, "exact") || g_str_equal(process->heap_mode, "sampled");
}

static bool asks_to_end(int signal)
{
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGPIPE;
}

bool process_ended_badly(const struct process *process)
{
    return process->oom_killed > 0 ||
           (process->state == PROCESS_DIED && process->signal > 0 && !asks_to_end(process->signal));
}

double process_seen_s(const struct process *process)
{
    return (double)(process->observed_at - process->started_at) / G_USEC_PER_SEC;
}

const struct limit *process_limit(const struct process *process, enum resource resource)
{
    for (guint i = 0; i < process->limits->len; i++)
        if (g_array_index(process->limits, struct limit, i).resource == resource)
            return &g_array_index(process->limits, struct limit, i);
    return NULL;
}

const char *process_label(const struct process *process, const char *key)
{
    for (guint i = 0; i < process->labels->len; i++)
        if (g_str_equal(g_array_index(process->labels, struct label, i).key, key))
            return g_array_index(process->labels, struct label, i).value;
    return NULL;
}

const struct limit *process_nearest_limit(const struct process *process)
{
    const struct limit *nearest = NULL;
    for (guint i = 0; i < process->limits->len; i++) {
        const struct limit *limit = &g_array_index(process->limits, struct limit, i);
        if (limit->exhausted_in_s >= 0 &&
            (!nearest || limit->exhausted_in_s < nearest->exhausted_in_s))
            nearest = limit;
    }
    return nearest;
}

char *process_called(const struct process *process)
{
    const char *file = *process->program ? path_tail(process->program) : "?";
    g_autofree char *word = g_strndup(process->command, strcspn(process->command, " "));
    const char *called = path_tail(word + (*word == '-')); // As a login shell has.
    bool renamed = *called && !g_str_has_prefix(word, "/proc/") && !g_str_has_suffix(word, ":") &&
                   !strstr(process->command, file);
    return g_strdup(renamed ? called : file);
}

char *process_title(const struct process *process, bool placed)
{
    GString *title = g_string_new(NULL);
    g_string_printf(title, "%s %d", process->name, process->pid);
    if (placed && *process->host)
        g_string_append_printf(title, " on %s", process->host);
    for (guint i = 0; placed && i < process->labels->len; i++) {
        const struct label *label = &g_array_index(process->labels, struct label, i);
        g_string_append_printf(title, "%s%s=%s%s", i ? ", " : " (", label->key, label->value,
                               i + 1 == process->labels->len ? ")" : "");
    }
    if (placed && process->labels->len == 0 && process->private->source->model->sources->len > 1)
        g_string_append_printf(title, " (%s)", path_tail(process->path));
    return g_string_free(title, false);
}

// Monitoring began after its start, or its last observations were lost.
static bool is_older_than_seen(const struct process *process)
{
    if (process->attached)
        return true;
    return !process->rewound && !process->final && process->state != PROCESS_RUNNING &&
           process->state != PROCESS_DETACHED && process->state != PROCESS_UNKNOWN;
}

char *process_fate(const struct process *process)
{
    struct words age = words_duration(process_seen_s(process));
    if (is_older_than_seen(process))
        g_strlcat(age.text, " or more", sizeof age.text);
    if (process->rewound)
        return g_strdup_printf("had been running for %s at %s", age.text,
                               words_time(process->observed_at).text);
    if (process->oom_killed > 0)
        return g_strdup_printf("was killed for lack of memory (OOM) after %s", age.text);
    switch (process->state) {
    case PROCESS_RUNNING:
        return g_strdup_printf("has been running for %s", age.text);
    case PROCESS_EXITED:
        if (process->exit_code == UNKNOWN)
            return g_strdup_printf("exited after %s", age.text);
        return g_strdup_printf("exited with status %d after %s", process->exit_code, age.text);
    case PROCESS_EXECED:
        return g_strdup_printf("execed another program after %s", age.text);
    case PROCESS_DETACHED:
        return g_strdup_printf("was detached after running for %s", age.text);
    case PROCESS_DIED:
        if (!sigabbrev_np(process->signal) || process->signal <= 0)
            return g_strdup_printf("died after %s", age.text);
        return g_strdup_printf("was %s by SIG%s after %s",
                               asks_to_end(process->signal) ? "ended" : "killed",
                               sigabbrev_np(process->signal), age.text);
    default:
        return g_strdup_printf("%s after %s", process->final ? "ended" : "was last seen", age.text);
    }
}
