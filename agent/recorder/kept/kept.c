#include "recorder/kept/kept.h"

#include "recorder/probes/probes.h"
#include "support/proc.h"

#include <sys/statvfs.h>

enum { SETTING_LIFE_US = 5000000 };

struct kept *kept_new(struct process *process)
{
    struct kept empty = {.zombies = {process, KIND_ZOMBIE},
                         .watches = {process, KIND_WATCH},
                         .segments = {process, KIND_SEGMENT},
                         .deleted = {process, KIND_DELETED},
                         .threads = {process, KIND_THREAD},
                         .strange_children = g_array_new(false, false, sizeof(pid_t))};
    return g_memdup2(&empty, sizeof empty);
}

void kept_free(struct kept *kept)
{
    roll_clear(&kept->zombies);
    roll_clear(&kept->watches);
    roll_clear(&kept->segments);
    roll_clear(&kept->deleted);
    roll_clear(&kept->threads);
    g_array_unref(kept->strange_children);
    g_clear_pointer(&kept->deleted_mappings, g_array_unref);
    g_clear_pointer(&kept->named_mappings, g_hash_table_unref);
    g_free(kept);
}

void kept_take_event(struct process *process, const struct ledger_event *event)
{
    struct kept *kept = process->probes->kept;
    if (event->type == RECORD_CHILD_ENDED)
        roll_drop(&kept->zombies, (uint64_t)event->pid);
    if (event->type != RECORD_ORIGIN || event->site >= SITE_UNSEEN(0))
        return;
    struct site *site = sites_find(process->sites, event->site);
    struct roll *const rolls[] = {&kept->zombies, &kept->watches, &kept->segments};
    for (size_t i = 0; site && i < G_N_ELEMENTS(rolls); i++)
        if (rolls[i]->kind == site->kind)
            roll_expect(rolls[i], event->key, site, event->text);
}

void kept_observe(struct process *process)
{
    segments_observe(process);
    if (!process_is_running(process)) {
        roll_drop_closed(&process->probes->kept->watches);
        roll_drop_closed(&process->probes->kept->deleted);
        return;
    }
    zombies_observe(process);
    watches_observe(process);
    maps_observe(process);
    deleted_observe(process);
    tasks_observe(process);
}

void kept_set_limit(struct process *process, enum resource resource, const char *source,
                    int64_t used, int64_t room)
{
    struct limit *limit = &process->probes->limits[resource];
    if (room >= 0 && (used > 0 || limit->source))
        *limit = (struct limit){source, used, used + room};
}

int64_t kept_setting(const char *name)
{
    struct setting {
        int64_t value;
        int64_t stale_us;
    };
    static GHashTable *settings;
    settings = settings ?: g_hash_table_new(g_str_hash, g_str_equal);
    struct setting *setting = g_hash_table_lookup(settings, name);
    if (!setting)
        g_hash_table_insert(settings, (char *)name, setting = g_new0(struct setting, 1));
    if (g_get_monotonic_time() >= setting->stale_us) {
        g_autofree char *text = proc_read("/proc/sys/%s", name);
        *setting =
            (struct setting){proc_number(text, ""), g_get_monotonic_time() + SETTING_LIFE_US};
    }
    return setting->value;
}

int64_t kept_room_at(const char *path)
{
    struct statvfs system;
    return statvfs(path, &system) == 0 && system.f_blocks > 0
               ? (int64_t)(system.f_bavail * system.f_frsize)
               : -1;
}
