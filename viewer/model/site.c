// How sites are named and ranked.
#include "model/private.h"

#include "text/words.h"

#include <string.h>

char *stack_site_location(const struct site *site, const struct stack *stack)
{
    if (site->origin == ORIGIN_OVERFLOW)
        return g_strdup("[sites that did not fit in the table]");
    if (site->origin == ORIGIN_UNSEEN)
        return g_strdup(kind_traits[site->kind].descriptor || site->kind == KIND_DELETED
                            ? "[inherited or opened unseen]"
                            : "[made unseen]");
    return stack->depth ? frame_location(stack_blamed(stack)) : g_strdup("[no stack]");
}

char *stack_site_location_within(const struct site *site, const struct stack *stack, int columns)
{
    bool named = site->origin == ORIGIN_SEEN && stack->depth;
    return named ? frame_location_within(stack_blamed(stack), columns)
                 : stack_site_location(site, stack);
}

char *site_location(const struct site *site)
{
    g_autofree struct stack *stack = stack_read_head(site->process, site->stack, 0);
    return stack_site_location(site, stack);
}

char *site_path_from_root(const struct site *site)
{
    if (!site->scan || !site->scan->root)
        return NULL;
    GString *text = g_string_new(site->scan->root);
    g_string_replace(text, "[abi:cxx11]", "", 0);
    for (guint i = 0; i < site->scan->steps; i++) {
        const struct path_step *step = &site->scan->path[i];
        g_autofree struct stack *stack = stack_read_head(site->process, step->stack, 0);
        g_autofree char *name = stack->depth ? frame_short_name(stack_blamed(stack)) : NULL;
        bool last = i + 1 == site->scan->steps;
        struct words amount = last ? words_holding(KIND_HEAP, step->blocks, step->bytes)
                                   : words_counted(step->blocks, "block", "blocks");
        g_string_append_printf(text, " -> %s%s%s", amount.text, name ? " from " : "",
                               name ? name : "");
    }
    return g_string_free(text, false);
}

enum kind site_owners_kind(const struct site *site)
{
    const struct site *owner = site->owner;
    if (owner && !owner->hidden && owner->live > 0 && site->part == owner->part)
        return owner->kind;
    return site->part ? ((struct site *)site->part->sites->pdata[0])->kind : site->kind;
}

bool site_is_inside_owner(const struct site *site)
{
    return site_owners_kind(site) != site->kind;
}

const char *ranking_name(enum ranking ranking)
{
    static const char *const names[] = {"leak", "live", "peak", "allocations", "churn"};
    return names[ranking];
}

int64_t site_weight(const struct site *site, enum ranking ranking)
{
    bool sized = kind_traits[site->kind].sized;
    switch (ranking) {
    case RANK_PEAK:
        return sized ? site->peak_bytes : site->peak;
    case RANK_ALLOCATIONS:
        return site->acquired;
    case RANK_CHURN:
        return site->short_lived;
    default:
        return sized ? site->live_bytes : site->live;
    }
}

double kind_gravity(enum kind kind, double live, double bytes)
{
    enum { HANDLE_BYTES = 64 << 10 }; // A thousand descriptors end a process as 64 MB might.
    return kind_traits[kind].sized ? bytes : live * HANDLE_BYTES + bytes;
}

// Sorting keys beside the pointers spares a cache miss for each comparison.
struct ranked {
    int grade;
    double weight;
    uint32_t tie;
    struct site *site;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    return (b->grade - a->grade ?: COMPARE(b->weight, a->weight)) ?: COMPARE(a->tie, b->tie);
}

static double site_gravity(const struct site *site)
{
    return kind_gravity(site->kind, (double)site->live,
                        (1 - site->untouched_share) * (double)site->live_bytes +
                            (double)site->owned_bytes);
}

bool site_worth_watching(const struct site *site)
{
    enum { LEAST_GRAVITY = 256 << 10 };
    return site->verdict == VERDICT_UNDECIDED && site->doubt > 0 && !site->owner &&
           site_gravity(site) >= LEAST_GRAVITY;
}

// Only what grows is lifted above the rest: a young block is no graver than a large old table.
static int leak_grade(const struct site *site)
{
    if (site->verdict >= VERDICT_GROWING)
        return (int)site->verdict * 2 + !site_is_inside_owner(site);
    return site->provenance == CODE_RUNTIME ? -1 : site_worth_watching(site);
}

void sites_sort(GPtrArray *sites, enum ranking ranking)
{
    g_autoptr(GArray) keys = g_array_sized_new(false, false, sizeof(struct ranked), sites->len);
    for (guint i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        struct ranked key = {.site = site, .weight = (double)site_weight(site, ranking)};
        if (ranking == RANK_LEAK) {
            key.weight = site_gravity(site);
            key.tie = site->number;
            key.grade = leak_grade(site);
        } else if (ranking == RANK_LIVE || ranking == RANK_PEAK) {
            key.grade = kind_traits[site->kind].sized && key.weight > 0;
        }
        g_array_append_val(keys, key);
    }
    g_array_sort(keys, compare_ranked);
    for (guint i = 0; i < sites->len; i++)
        sites->pdata[i] = g_array_index(keys, struct ranked, i).site;
}

bool site_leases_from(const struct site *site, const char *peer)
{
    const char *address = peer ? strchr(peer, ' ') : NULL;
    return address && kind_traits[site->kind].borrowed &&
           g_strcmp0(site->commonest_label, address + 1) == 0;
}
