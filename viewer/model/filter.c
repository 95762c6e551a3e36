// Applies a selection to processes and sites.
#include "model/private.h"

#include "ledger/span.h"

#include <string.h>

static bool process_matches(const struct process *process, const char *which)
{
    const char *equals = strchr(which, '=');
    if (equals) {
        g_autofree char *key = g_strndup(which, equals - which);
        return g_strcmp0(process_label(process, key), equals + 1) == 0;
    }
    g_autofree char *pid = g_strdup_printf("%d", process->pid);
    return g_str_equal(which, pid) || g_ascii_strcasecmp(which, process->host) == 0 ||
           g_pattern_match_simple(which, process->name) || g_str_equal(which, process->program) ||
           g_pattern_match_simple(which, path_tail(process->program)) ||
           process_runs_script(process, which);
}

bool selection_takes_process(const struct selection *selection, const struct process *process)
{
    for (guint i = 0; selection->processes && i < selection->processes->len; i++)
        if (process_matches(process, selection->processes->pdata[i]))
            return true;
    return !selection->processes;
}

// A cohort counts only if even its youngest possible member is old enough.
static void keep_older(struct site *site, double age_s)
{
    const struct process *process = site->process;
    g_autoptr(GArray) cohorts = site_cohorts(site);
    site->live = site->live_bytes = 0;
    for (guint i = 0; i < cohorts->len; i++) {
        const struct cohort *cohort = &g_array_index(cohorts, struct cohort, i);
        unsigned level = span_level(cohort->birth, process->tick, SPAN_COHORT_DETAIL);
        uint32_t end = ((cohort->birth >> level) + 1) << level;
        if ((double)(process->observed_at - process_tick_time(process, end)) < age_s * 1e6)
            break;
        site->live += cohort->live;
        site->live_bytes += cohort->bytes;
    }
    // Labelled handles know their ages exactly, if all of them are listed.
    guint listed = site->handles ? site->handles->len : 0;
    while (site->handles && site->handles->len > 0 &&
           ((struct handle *)site->handles->pdata[site->handles->len - 1])->age_s < age_s)
        g_ptr_array_remove_index(site->handles, site->handles->len - 1);
    if (site->handles && site->handles->len < listed) {
        site->live = site->handles->len;
        site->live_bytes = 0;
        for (guint i = 0; i < site->handles->len; i++)
            site->live_bytes += ((struct handle *)site->handles->pdata[i])->bytes;
    }
    // The labels' counts include the handles that were filtered out.
    g_clear_pointer(&site->labels, g_array_unref);
    site->eden = site->eden_bytes = 0;
    site->old = MIN(site->old, site->live);
    site->old_bytes = MIN(site->old_bytes, site->live_bytes);
    site->inherited = MIN(site->inherited, site->live);
    site->hidden |= site->live == 0;
}

// What a suppressed block holds is suppressed with it, unless its site also loses blocks by itself.
static bool hangs_from_another(const struct site *site)
{
    const struct reachability *scan = site->scan;
    return scan && scan->head && scan->head != site && scan->lost > 0 &&
           scan->indirect == scan->lost;
}

static void suppress(const GPtrArray *suppressions, struct process *process)
{
    g_autoptr(GHashTable) matches = g_hash_table_new(NULL, NULL);
    GArray *tallies = g_array_set_size(process->suppressed, suppressions->len);
    for (guint i = 0; i < process->private->sites->len; i++) {
        struct site *site = process->private->sites->pdata[i];
        int index = site->hidden ? UNKNOWN : suppression_find(suppressions, site, matches);
        if (index == UNKNOWN && !site->hidden && site->owner)
            index = suppression_find(suppressions, site->owner, matches);
        if (index == UNKNOWN && !site->hidden && hangs_from_another(site))
            index = suppression_find(suppressions, site->scan->head, matches);
        if (index == UNKNOWN)
            continue;
        site->hidden = true;
        struct suppressed *tally = &g_array_index(tallies, struct suppressed, index);
        tally->pattern = ((struct suppression *)suppressions->pdata[index])->pattern;
        tally->sites += site->live > 0 || site->verdict >= VERDICT_SUSPECT;
        tally->live += site->live;
        tally->live_bytes += site->live_bytes;
    }
    for (guint i = tallies->len; i-- > 0;)
        if (g_array_index(tallies, struct suppressed, i).sites == 0)
            g_array_remove_index(tallies, i);
}

// Heap that was allocated while a statement ran may be the statement's or the page cache's. It is
// the statement's if they accumulate together, or if each of many statements has an equal share.
static bool belongs_to_owner(const struct site *site)
{
    enum { MANY = 100 };
    const struct site *owner = site->owner;
    return !site->acquirer ||
           (owner->verdict >= VERDICT_GROWING && site->verdict != VERDICT_BOUNDED) ||
           (owner->live >= MANY && site->live % owner->live == 0);
}

void selection_hide_sites(const struct selection *selection, struct process *process)
{
    const GPtrArray *sites = process->private->sites;
    for (guint i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        if (site->owner && !belongs_to_owner(site))
            site->owner = NULL;
    }
    for (guint i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        if (selection->older_than_s > 0)
            keep_older(site, selection->older_than_s);
        if (site->owner)
            site->owner->owned_bytes += site->live_bytes;
        site->hidden |= selection->kinds && !(selection->kinds & 1U << site->kind);
    }
    if (selection->suppressions)
        suppress(selection->suppressions, process);
}
