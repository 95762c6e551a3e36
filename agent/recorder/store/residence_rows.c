// How much of each site's mappings is resident.
#include "recorder/scan/state.h"
#include "recorder/store/writers.h"

enum { WEIGHTS_KEPT = 64, NOTABLE_WEIGHT_SHARE = 8 };

// The newest row makes way for the next unless it differs notably from the one before it.
static void write_weight(struct recording *recording, const struct process *process,
                         const struct site *site, const struct mapping_weight *weight)
{
#define OWN_ROWS "FROM site_residence WHERE process = ?1 AND site = ?2 "
    sql_run(recording,
            "DELETE " OWN_ROWS "AND (tick <= (SELECT tick " OWN_ROWS
            "ORDER BY tick DESC LIMIT 1 OFFSET ?3) "
            "OR tick = (SELECT max(tick) " OWN_ROWS ") AND ?4 * abs(resident_bytes - "
            "(SELECT resident_bytes " OWN_ROWS
            "ORDER BY tick DESC LIMIT 1 OFFSET 1)) <= resident_bytes)",
            sql_int(process->stored->row), sql_int(site->number), sql_int(WEIGHTS_KEPT - 1),
            sql_int(NOTABLE_WEIGHT_SHARE));
    sql_run(recording,
            "REPLACE INTO site_residence (process, site, tick, mapped_bytes, resident_bytes) "
            "VALUES (?, ?, ?, ?, ?)",
            sql_int(process->stored->row), sql_int(site->number), sql_int(process->tick),
            sql_amount(weight->mapped), sql_amount(weight->resident));
}

void write_residence(struct store *store, struct process *process)
{
    if (!process->scans->mapping_weights)
        return;
    GHashTableIter walk;
    void *key = NULL;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, process->scans->mapping_weights);
         g_hash_table_iter_next(&walk, &key, &value);) {
        const struct site *site = key;
        struct mapping_weight *weight = value;
        if (site->number && (weight->unsaved || process->stored->rewrite)) {
            write_weight(store->recording, process, site, weight);
            weight->unsaved = false;
        }
    }
}
