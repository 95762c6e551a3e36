// Calls out a replica that has a finding which its siblings lack, or has it far worse.
#include "model/private.h"

#include "text/words.h"

enum { FAR_WORSE = 4 };

static int64_t lifetime_us(const struct process *process)
{
    return process->observed_at - process->started_at;
}

// A sibling runs the same program in the same role, and has had the time to show the same fault.
// A master is no sibling of its workers.
static bool is_sibling(const struct process *of, const struct process *other)
{
    static const char *const alike[] = {"collection", "role"};
    if (!g_str_equal(of->name, other->name) || other->incomplete ||
        lifetime_us(other) < lifetime_us(of) / 2)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(alike); i++)
        if (g_strcmp0(process_label(of, alike[i]), process_label(other, alike[i])) != 0)
            return false;
    return of->path != other->path || (of->parent_id != other->id && other->parent_id != of->id);
}

static double pace(const struct finding *finding, guint part)
{
    const struct finding_figures *figures =
        &((struct finding_part *)finding->parts->pdata[part])->figures;
    return kind_traits[finding->kind].sized ? figures->growth_bytes_per_hour
                                            : figures->growth_per_hour;
}

char *finding_departure(const struct finding *finding, const GPtrArray *processes)
{
    const struct process *lead = finding->lead->process;
    g_autoptr(GHashTable) having = g_hash_table_new(NULL, NULL);
    double fastest_other = 0;
    for (guint i = 0; i < finding->parts->len; i++) {
        g_hash_table_add(having, ((struct finding_part *)finding->parts->pdata[i])->process);
        if (i > 0)
            fastest_other = MAX(fastest_other, pace(finding, i));
    }
    int64_t spared = 0;
    for (guint i = 0; i < processes->len; i++)
        spared += !g_hash_table_contains(having, processes->pdata[i]) &&
                  is_sibling(lead, processes->pdata[i]);

    g_autofree char *title = process_title(lead, true);
    guint affected = g_hash_table_size(having);
    if (spared > 0 && affected == 1)
        return g_strdup_printf("%s departs from its siblings: %s not have this.", title,
                               words_counted(spared, "other does", "others do").text);
    if (spared > 0)
        return g_strdup_printf("%u processes have this, and %s not.", affected,
                               words_counted(spared, "sibling does", "siblings do").text);
    if (fastest_other > 0 && pace(finding, 0) > FAR_WORSE * fastest_other)
        return g_strdup_printf("%s departs from its siblings: it grows %.0f times as fast as any.",
                               title, pace(finding, 0) / fastest_other);
    return NULL;
}
