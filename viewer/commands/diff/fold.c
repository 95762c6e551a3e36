#include "commands/diff/fold.h"

#include "commands/diff/match.h"

struct tally {
    struct change sum;
    int64_t largest; // Of its sites on the earlier side, which says whether a fix could be seen.
};

static void add_site(struct tally *fold, const struct change *site)
{
    for (enum side_name side = BEFORE; side < SIDE_COUNT; side++) {
        if (site->kind == fold->sum.kind)
            holding_add(&fold->sum.held[side], &site->held[side]);
        else if (kind_traits[site->kind].sized)
            fold->sum.held[side].owned_bytes += site->held[side].live_bytes;
    }
    int64_t size = site->held[BEFORE].live + site->held[BEFORE].live_bytes;
    if (site->kind == fold->sum.kind && size >= fold->largest) {
        fold->largest = size;
        fold->sum.doubt = site->doubt;
    }
}

// An earlier finding lives on as the later one that has any of its sites.
static GHashTable *find_successors(const GPtrArray *changes)
{
    GHashTable *successors = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < changes->len; i++) {
        const struct holding *held = ((struct change *)changes->pdata[i])->held;
        if (held[BEFORE].finding && held[AFTER].finding)
            g_hash_table_insert(successors, (void *)held[BEFORE].finding,
                                (void *)held[AFTER].finding);
    }
    return successors;
}

GArray *changes_fold(const GPtrArray *changes)
{
    GArray *folded = g_array_new(false, false, sizeof(struct change));
    g_autoptr(GHashTable) successors = find_successors(changes);
    g_autoptr(GHashTable) fold_of = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) folds = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = changes->pdata[i];
        const struct finding *earlier = change->held[BEFORE].finding;
        const struct finding *finding =
            change->held[AFTER].finding ?: g_hash_table_lookup(successors, earlier) ?: earlier;
        if (change->owned) // It is counted with its owner.
            continue;
        if (!finding) {
            g_array_append_vals(folded, change, 1);
            continue;
        }
        struct tally *fold = g_hash_table_lookup(fold_of, finding);
        if (!fold) {
            fold = g_new(struct tally, 1);
            *fold = (struct tally){{.kind = finding->kind,
                                    .location = finding->location,
                                    .stack = finding->lead->stack}};
            g_hash_table_insert(fold_of, (void *)finding, fold);
            g_ptr_array_add(folds, fold);
        }
        add_site(fold, change);
    }
    for (guint i = 0; i < folds->len; i++) {
        struct change *sum = &((struct tally *)folds->pdata[i])->sum;
        sum->type = change_classify(sum);
        sum->doubt = sum->type == CHANGE_FIXED ? sum->doubt : NULL;
        sum->type = sum->doubt ? CHANGE_UNSEEN : sum->type;
        if (sum->held[BEFORE].process || sum->held[AFTER].process)
            g_array_append_vals(folded, sum, 1);
    }
    g_array_sort(folded, change_compare);
    return folded;
}
