#include "recorder/kept/roll.h"

#include "recorder/probes/ending.h"
#include "recorder/probes/probes.h"

static void uncount(struct roll *roll, struct roll_entry *entry)
{
    if (entry->handle)
        handles_drop(roll->process->handles, g_steal_pointer(&entry->handle));
}

static void free_entry(void *pointer)
{
    g_autofree struct roll_entry *entry = pointer;
    g_free(entry->label);
}

static struct roll_entry *enter(struct roll *roll, uint64_t key)
{
    if (!roll->entries)
        roll->entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_entry);
    struct roll_entry *entry = g_hash_table_lookup(roll->entries, &key);
    if (!entry) {
        entry = g_memdup2(&(struct roll_entry){key, .descriptor = -1}, sizeof *entry);
        g_hash_table_insert(roll->entries, &entry->key, entry);
    }
    return entry;
}

// One that is counted stays where it is, unless the next call finds that its key was reused.
void roll_expect(struct roll *roll, uint64_t key, struct site *site, const char *label)
{
    struct roll_entry *entry = enter(roll, key);
    entry->site = site;
    g_free(entry->label);
    entry->label = *label ? g_utf8_make_valid(label, -1) : NULL;
}

bool roll_begin(struct roll *roll)
{
    bool is_last = !process_is_running(roll->process) || probes_at_exit(roll->process);
    if (!survey_begin(&roll->survey, is_last ? INT64_MAX : roll->process->observed_us))
        return false;
    roll->call++;
    return true;
}

static void drop_if(struct roll *roll, bool (*is_gone)(const struct roll *, struct roll_entry *))
{
    if (!roll->entries)
        return;
    GHashTableIter walk;
    void *entry = NULL;
    for (g_hash_table_iter_init(&walk, roll->entries); g_hash_table_iter_next(&walk, NULL, &entry);)
        if (!is_gone || is_gone(roll, entry)) {
            uncount(roll, entry);
            g_hash_table_iter_remove(&walk);
        }
}

static bool was_silent(const struct roll *roll, struct roll_entry *entry)
{
    return entry->answered != roll->call;
}

// /proc lists nothing for a process that is being torn down. Shared memory outlasts that.
void roll_end(struct roll *roll)
{
    if (!roll_is_empty(roll) && (roll->kind == KIND_SEGMENT || ending_is_far(roll->process)))
        drop_if(roll, was_silent);
    survey_end(&roll->survey, roll->process->observed_us, roll->process->settings->tick_us);
}

struct roll_entry *roll_answer(struct roll *roll, uint64_t key, uint64_t identity)
{
    struct roll_entry *entry = enter(roll, key);
    if (entry->identity != identity) {
        uncount(roll, entry);
        entry->identity = identity;
        entry->streak = 0;
    }
    entry->streak += entry->answered != roll->call;
    entry->answered = roll->call;
    return entry;
}

void roll_count(struct roll *roll, struct roll_entry *entry, int64_t bytes, const char *label)
{
    struct process *process = roll->process;
    if (!entry->handle && !entry->site && entry->streak < 2)
        return;
    if (!entry->handle) {
        struct site *site = entry->site ?: sites_find(process->sites, SITE_UNSEEN(roll->kind));
        entry->handle = handles_add_listed(process->handles, site, process->observed_us * 1000);
        g_autofree char *text = g_steal_pointer(&entry->label);
        if (!text && label)
            text = g_utf8_make_valid(label, -1);
        handle_set_label(entry->handle, text);
    }
    struct handle *handle = entry->handle;
    if (bytes == handle->bytes)
        return;
    sites_change(process->sites, handle->site,
                 (struct cohort){handle->birth, 0, bytes - handle->bytes});
    handle->site->acquired_bytes += MAX(bytes - handle->bytes, 0);
    handle->bytes = bytes;
    handle_mark_unsaved(handle);
}

void roll_drop(struct roll *roll, uint64_t key)
{
    struct roll_entry *entry = roll->entries ? g_hash_table_lookup(roll->entries, &key) : NULL;
    if (!entry)
        return;
    uncount(roll, entry);
    g_hash_table_remove(roll->entries, &key);
}

static bool was_closed(const struct roll *roll, struct roll_entry *entry)
{
    return entry->descriptor > STDERR_FILENO &&
           !g_hash_table_contains(roll->process->handles->descriptors,
                                  GINT_TO_POINTER(entry->descriptor));
}

void roll_drop_closed(struct roll *roll)
{
    drop_if(roll, was_closed);
}

void roll_clear(struct roll *roll)
{
    drop_if(roll, NULL);
    g_clear_pointer(&roll->entries, g_hash_table_unref);
}

static void add_to_total(void *key G_GNUC_UNUSED, void *entry, void *total)
{
    const struct handle *handle = ((struct roll_entry *)entry)->handle;
    ((struct kind_total *)total)->live += handle != NULL;
    ((struct kind_total *)total)->bytes += handle ? handle->bytes : 0;
}

struct kind_total roll_total(const struct roll *roll)
{
    struct kind_total total = {0};
    if (roll->entries)
        g_hash_table_foreach(roll->entries, add_to_total, &total);
    return total;
}
