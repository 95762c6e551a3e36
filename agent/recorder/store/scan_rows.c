// Names a scan's roots, chooses each site's path, and stores it all.
#include "recorder/scan/scans.h"
#include "recorder/scan/schedule.h"
#include "recorder/store/writers.h"

#include <stdio.h>
#include <string.h>

enum { PATH_FIRST_STEPS = 4, PATH_LAST_STEPS = 8, LOSS_SCANS_KEPT = 32, LOSS_SITES_KEPT = 1000 };

static const char *const mode_names[] = {
    [SCAN_CONCURRENT] = "concurrent", [SCAN_PAUSED] = "paused", [SCAN_EXIT] = "exit"};

static const char *const root_names[] = {
    [AREA_GLOBALS] = "globals",
    [AREA_LIBC_GLOBALS] = "globals",
    [AREA_TLS] = "thread-local storage of the main thread",
    [AREA_MAIN_STACK] = "stack of the main thread",
    [AREA_STACK] = "stacks and thread-local storage of other threads",
    [AREA_MAPPING] = "mapped memory",
    [AREA_UNKNOWN] = "mapped memory",
    [AREA_GLIBC_HEAP] = "untracked memory",
    [AREA_AGENT_GLOBALS] = "the loader or the allocator",
    [ROOT_DISGUISED] = "packed or encoded pointers",
    [ROOT_REGISTERS] = "registers",
    [ROOT_CODE] = "generated code",
    [ROOT_KERNEL] = "epoll data",
    [ROOT_RUNTIME] = "the loader or the allocator",
    [ROOT_MOVING] = "pointers that moved during the scan",
    [ROOT_UNREAD_REGISTERS] = "no pointer in memory, but perhaps a register",
    [ROOT_OTHERS] = "other roots",
};

struct holding {
    int64_t blocks;
    int64_t bytes;
    const struct group *largest;
};

struct descent {
    uint32_t depth; // Zero until it is known.
    uint32_t early; // The group itself or, if it lies deeper, the last of its path's first steps.
};

// The result's groups, added up by what a reader sees: one global may be many of its roots.
struct summary {
    struct process *process;
    const struct search_result *result;
    GStringChunk *texts;
    const char **names;       // Of each root. Equal names are equal pointers.
    GHashTable *by_root;      // Name to struct holding.
    GHashTable *by_site;      // Site to struct holding. `largest` is that of its largest share.
    GHashTable *shares;       // struct share to struct holding.
    struct descent *descents; // Of each group.
    bool *variables;          // Whether each root is one.
};

struct share {
    const char *root;
    uint64_t site;
};

static guint hash_share(const void *key)
{
    const struct share *share = key;
    return g_direct_hash(share->root) * 31 + share->site;
}

static gboolean shares_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct share)) == 0;
}

// The module that a root is a global of, or NULL.
static const struct placement *placement_of(const struct process *process, const struct root *root)
{
    for (guint i = process->loaded->placements->len; root->kind <= AREA_LIBC_GLOBALS && i-- > 0;) {
        const struct placement *placed =
            &g_array_index(process->loaded->placements, struct placement, i);
        if (root->address >= placed->start && root->address < placed->end)
            return placed;
    }
    return NULL;
}

// Asks for the names that are not known yet.
static bool globals_are_named(struct process *process, const struct search_result *result)
{
    bool named = true;
    for (guint i = 0; i < result->groups->len; i++) {
        uint32_t number = g_array_index(result->groups, struct group, i).root;
        const struct root *root = &g_array_index(result->roots, struct root, number);
        const struct placement *placed = placement_of(process, root);
        const char *symbol = NULL;
        if (placed)
            named &= names_global(process, placed->module, root->address - placed->bias, &symbol);
    }
    return named;
}

static char *name_global(struct process *process, const struct root *root, bool *is_variable)
{
    const struct placement *placed = placement_of(process, root);
    const char *symbol = NULL;
    *is_variable = root->name != NULL;
    if (!placed)
        return g_strdup(root->name);
    names_global(process, placed->module, root->address - placed->bias, &symbol);
    g_autofree char *module = g_path_get_basename(placed->module->path);
    *is_variable = symbol && !placed->module->is_interpreter; // Its tables lead to every object.
    if (!symbol)
        return g_strdup_printf("globals of %s", module);
    if (placed->module == process->loaded->program)
        return g_strdup_printf("global %s", symbol);
    return g_strdup_printf("global %s in %s", symbol, module);
}

static const char *name_root(struct summary *summary, uint32_t number)
{
    if (!summary->names[number]) {
        const struct root *root = &g_array_index(summary->result->roots, struct root, number);
        g_autofree char *global = name_global(summary->process, root, &summary->variables[number]);
        summary->names[number] =
            g_string_chunk_insert_const(summary->texts, global ? global : root_names[root->kind]);
    }
    return summary->names[number];
}

static struct holding *add_group(GHashTable *table, const void *key, size_t key_bytes,
                                 const struct group *group)
{
    struct holding *holding = g_hash_table_lookup(table, key);
    if (!holding) {
        holding = g_memdup2(&(struct holding){.largest = group}, sizeof *holding);
        g_hash_table_insert(table, key_bytes ? g_memdup2(key, key_bytes) : (void *)key, holding);
    }
    holding->blocks += group->blocks;
    holding->bytes += (int64_t)group->bytes;
    return holding;
}

static const struct holding *share_of(const struct summary *summary, const struct group *group)
{
    return g_hash_table_lookup(summary->shares,
                               &(struct share){summary->names[group->root], group->site});
}

static void add_up(struct summary *summary)
{
    const GArray *groups = summary->result->groups;
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        struct share key = {name_root(summary, group->root), group->site};
        add_group(summary->by_root, key.root, 0, group);
        struct holding *share = add_group(summary->shares, &key, sizeof key, group);
        struct holding *site = add_group(summary->by_site, GUINT_TO_POINTER(group->site), 0, group);
        if (group->bytes > share->largest->bytes)
            share->largest = group;
        if (share->bytes >= share_of(summary, site->largest)->bytes)
            site->largest = share->largest;
    }
}

// Two roots may hold about half of a structure each, as a list's two ends do. Its sites then go
// with the root that was chosen for the site above them.
static void agree_with_parent(const struct summary *summary, const struct group *group)
{
    struct holding *site = g_hash_table_lookup(summary->by_site, GUINT_TO_POINTER(group->site));
    if (site->largest != group || group->parent == NO_GROUP)
        return;
    const struct group *parent =
        &g_array_index(summary->result->groups, struct group, group->parent);
    const struct holding *above =
        g_hash_table_lookup(summary->by_site, GUINT_TO_POINTER(parent->site));
    const struct holding *share = g_hash_table_lookup(
        summary->shares, &(struct share){summary->names[above->largest->root], group->site});
    if (share && 2 * share->bytes >= share_of(summary, group)->bytes)
        site->largest = share->largest;
}

// Visits each group once, after its parent.
static void descend(const struct summary *summary)
{
    const struct group *groups = (const struct group *)summary->result->groups->data;
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < summary->result->groups->len; i++) {
        uint32_t known = i;
        for (; known != NO_GROUP && !summary->descents[known].depth; known = groups[known].parent)
            g_array_append_val(chain, known);
        struct descent above = known == NO_GROUP ? (struct descent){0} : summary->descents[known];
        for (; chain->len > 0; g_array_set_size(chain, chain->len - 1)) {
            uint32_t own = g_array_index(chain, uint32_t, chain->len - 1);
            above = summary->descents[own] = (struct descent){
                above.depth + 1, above.depth < PATH_FIRST_STEPS ? own : above.early};
            agree_with_parent(summary, &groups[own]);
        }
    }
}

// Zero for a site that is not in the recording: its blocks came and went between observations.
static uint32_t number_of(const struct summary *summary, uint32_t id)
{
    const GPtrArray *sites = summary->process->sites->by_id;
    const struct site *site = id < sites->len ? sites->pdata[id] : NULL;
    return site && site->kind == KIND_HEAP ? site->number : 0;
}

// A long path keeps both of its ends.
static char *path_to(const struct summary *summary, const struct group *group)
{
    const struct group *groups = (const struct group *)summary->result->groups->data;
    GString *path = g_string_new("]");
    for (unsigned steps = 1;; steps++) {
        const struct holding *share = share_of(summary, group);
        bool is_first = group->parent == NO_GROUP;
        if (is_first || share->blocks > 0) {
            g_autofree char *step =
                g_strdup_printf("%c[%u,%ld,%ld]", is_first ? '[' : ',',
                                number_of(summary, group->site), share->blocks, share->bytes);
            g_string_prepend(path, step);
        }
        if (is_first)
            return g_string_free(path, false);
        group = &groups[steps < PATH_LAST_STEPS ? group->parent
                                                : summary->descents[group->parent].early];
    }
}

static char *spell_cycle(const struct summary *summary, const GArray *sites)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < sites->len; i++)
        g_string_append_printf(text, "%c%u", i ? ',' : '[',
                               number_of(summary, g_array_index(sites, uint32_t, i)));
    return g_string_free(g_string_append_c(text, ']'), false);
}

// What a shutdown has left of a site says little of who held the rest.
static bool is_remnant(const struct summary *summary, uint32_t id, const struct holding *held)
{
    enum { PARTS_OF_PEAK = 16 };
    const struct site *site = summary->process->sites->by_id->pdata[id];
    return held->bytes < site->peak_bytes / PARTS_OF_PEAK &&
           !summary->variables[held->largest->root];
}

#define EARLIER_HOLDER "FROM scan_site WHERE process = ?1 AND site = ?2 AND ?3 = 0 AND ?19"

static void write_site_row(struct store *store, const struct summary *summary, void *id)
{
    const struct loss *found = g_hash_table_lookup(summary->result->losses, id);
    const struct holding *held = g_hash_table_lookup(summary->by_site, id);
    struct loss loss = found ? *found : (struct loss){0};
    bool retains = held && held->blocks > 0;
    uint32_t number = number_of(summary, GPOINTER_TO_UINT(id));
    if (!number || (!retains && !found))
        return;
    g_autofree char *path = retains ? path_to(summary, held->largest) : NULL;
    g_autofree char *cycle = loss.cycle ? spell_cycle(summary, loss.cycle) : NULL;
    sql_run(
        store->recording,
        "REPLACE INTO scan_site (process, site, lost, lost_bytes, indirect, indirect_bytes, "
        "retained, retained_bytes, root, path, lost_births, first_lost_birth, last_lost_birth, "
        "confirmed, refuted, lost_head, cycle, root_is_variable) VALUES (?1, ?2, ?3, ?4, ?5, ?6, "
        "?7, ?8, "
        "coalesce((SELECT root " EARLIER_HOLDER "), ?9), coalesce((SELECT path " EARLIER_HOLDER
        "), ?10), ?11, ?12, ?13, ?14, ?15, ?16, ?17, coalesce((SELECT "
        "root_is_variable " EARLIER_HOLDER "), ?18))",
        sql_int(summary->process->stored->row), sql_int(number), sql_amount(loss.blocks),
        sql_amount(loss.bytes), sql_amount(loss.indirect), sql_amount(loss.indirect_bytes),
        sql_amount(retains ? held->blocks : 0), sql_amount(retains ? held->bytes : 0),
        sql_text(retains ? summary->names[held->largest->root] : NULL), sql_text(path),
        sql_int(loss.births), sql_known(loss.births ? (int64_t)loss.first_birth : -1),
        sql_known(loss.births ? (int64_t)loss.last_birth : -1), sql_int(loss.confirmed),
        sql_int(loss.refuted), sql_id(loss.blocks ? number_of(summary, loss.head) ?: number : 0),
        sql_text(cycle), sql_int(retains && summary->variables[held->largest->root]),
        sql_int(!retains || is_remnant(summary, GPOINTER_TO_UINT(id), held)));
}

static void write_losses(struct recording *recording, const struct process *process)
{
    struct sql_value row = sql_int(process->stored->row);
    sql_run(
        recording,
        "DELETE FROM scan_loss WHERE process = ?1 AND (tick = ?2 OR tick < (SELECT tick FROM scan "
        "WHERE process = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?3))",
        row, sql_int(process->tick), sql_int(LOSS_SCANS_KEPT - 1));
    sql_run(recording,
            "INSERT INTO scan_loss (process, site, tick, lost, lost_bytes) SELECT process, site, "
            "?2, lost, "
            "lost_bytes FROM scan_site WHERE process = ?1 AND lost > 0 ORDER BY lost DESC LIMIT ?3",
            row, sql_int(process->tick), sql_int(LOSS_SITES_KEPT));
}

static void write_results(struct store *store, const struct summary *summary)
{
    struct recording *recording = store->recording;
    struct sql_value process = sql_int(summary->process->stored->row);
    // An exit may follow a tidy shutdown. Who held a site's blocks before that is still of use.
    sql_run(recording, "DELETE FROM scan_site WHERE process = ? AND (root IS NULL OR NOT ?)",
            process, sql_int(summary->process->scans->last->mode == SCAN_EXIT));
    sql_run(recording,
            "REPLACE INTO scan_site (process, site, lost, lost_bytes, indirect, indirect_bytes, "
            "retained, "
            "retained_bytes, root, path, root_is_variable) SELECT process, site, 0, 0, 0, 0, 0, 0, "
            "root, path, root_is_variable FROM "
            "scan_site WHERE process = ?",
            process);
    sql_run(recording, "DELETE FROM scan_root WHERE process = ?", process);
    GHashTableIter walk;
    void *key = NULL;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, summary->by_site);
         g_hash_table_iter_next(&walk, &key, NULL);)
        write_site_row(store, summary, key);
    for (g_hash_table_iter_init(&walk, summary->result->losses);
         g_hash_table_iter_next(&walk, &key, NULL);)
        if (!g_hash_table_contains(summary->by_site, key))
            write_site_row(store, summary, key);
    for (g_hash_table_iter_init(&walk, summary->by_root);
         g_hash_table_iter_next(&walk, &key, &value);) {
        const struct holding *held = value;
        if (held->blocks > 0)
            sql_run(recording, "INSERT INTO scan_root VALUES (?, ?, ?, ?, ?)", process,
                    sql_text(key), sql_amount(held->blocks), sql_amount(held->bytes),
                    sql_int(g_str_equal(key, root_names[ROOT_UNREAD_REGISTERS])));
    }
}

void write_scan(struct store *store, struct process *process)
{
    struct finished_scan *scan = process->scans->last;
    // The sites of an exit scan are only stored with the final observation.
    if (!scan || scan->row || (scan->mode == SCAN_EXIT && process_is_running(process)))
        return;
    if (!globals_are_named(process, scan->result) && store_await_names(store, process))
        return;
    int64_t started_ns = thread_cpu_ns();
    sql_run(store->recording,
            "INSERT INTO scan (process, tick, started_at, duration_us, mode, automatic) VALUES (?, "
            "?, ?, ?, ?, ?)",
            sql_int(process->stored->row), sql_int(process->tick),
            sql_int(scan->started_us + process->clock_offset_us), sql_int(scan->duration_us),
            sql_text(mode_names[scan->mode]), sql_int(scan->automatic));
    store_take_id(store, &scan->row);

    g_autoptr(GStringChunk) texts = g_string_chunk_new(BUFSIZ);
    g_autofree const char **names = g_new0(const char *, scan->result->roots->len);
    g_autoptr(GHashTable) by_root = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) by_site = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) shares = g_hash_table_new_full(hash_share, shares_equal, g_free, g_free);
    g_autofree struct descent *descents = g_new0(struct descent, scan->result->groups->len);
    g_autofree bool *variables = g_new0(bool, scan->result->roots->len);
    struct summary summary = {process, scan->result, texts,    names,    by_root,
                              by_site, shares,       descents, variables};
    add_up(&summary);
    descend(&summary);
    write_results(store, &summary);
    if (g_hash_table_size(scan->result->losses) > 0)
        write_losses(store->recording, process);
    if (scan->automatic)
        schedule_charge(thread_cpu_ns() - started_ns);
}
