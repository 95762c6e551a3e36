#include "commands/diff/match.h"

// Each is tried on the sites that the ones before it left without a partner.
enum likeness { SAME_ADDRESSES, SAME_FUNCTIONS, SAME_INNERMOST_FUNCTIONS, LIKENESS_COUNT };

enum { INNERMOST_FUNCTIONS = 2 };

struct candidate {
    struct change change; // First, so that a candidate is freed as its change.
    uint64_t keys[LIKENESS_COUNT];
    bool on_side[SIDE_COUNT];
};

struct matcher {
    GHashTable *by_addresses;
    GPtrArray *candidates;
};

static uint64_t address_key(uint64_t id, const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        id = id_mix(id_mix(id, frame->address), frame->line);
        if (i == 0 || frame->build_id != stack->frames[i - 1]->build_id)
            id = id_mix_text(id, frame->build_id);
    }
    return id;
}

static uint64_t innermost_key(uint64_t id, const struct site *site, const struct stack *stack)
{
    const struct frame *blamed = stack_blamed(stack);
    if (!blamed || !blamed->function)
        return id;
    uint64_t key = id_mix_text(site->kind, site->acquirer);
    for (size_t i = 0; i < MIN(stack->blamed + INNERMOST_FUNCTIONS, stack->depth); i++)
        if (i >= stack->first)
            key = id_mix_text(key, stack->frames[i]->function);
    return key;
}

void holding_add(struct holding *sum, const struct holding *part)
{
    if (part->process && (!sum->process || part->verdict > sum->verdict ||
                          (part->verdict == sum->verdict && part->live > sum->live))) {
        sum->process = part->process;
        sum->finding = part->finding;
        sum->first_held_s = part->first_held_s;
    }
    sum->live += part->live;
    sum->live_bytes += part->live_bytes;
    sum->owned_bytes += part->owned_bytes;
    sum->verdict = MAX(sum->verdict, part->verdict);
    sum->estimated |= part->estimated;
}

// What a process inherited is counted once, with the process that acquired it.
static struct holding holding_of(const struct site *site)
{
    struct holding held = {MAX(site->live - site->inherited, 0),
                           site->live_bytes,
                           site->owned_bytes,
                           site->verdict,
                           site->estimated,
                           site->process};
    for (guint i = 0; site->handles && i < site->handles->len; i++) {
        const struct handle *handle = site->handles->pdata[i];
        held.live_bytes -= handle->inherited ? CLAMP(handle->bytes, 0, held.live_bytes) : 0;
    }
    int empty_points = 0;
    while (empty_points < SITE_TREND_POINTS && site->trend[empty_points] == 0)
        empty_points++;
    held.first_held_s = process_seen_s(site->process) * empty_points / SITE_TREND_POINTS;
    return held;
}

static void change_free(void *item)
{
    struct change *change = item;
    g_free(change->location);
    g_free(change->stack);
    g_free(change);
}

struct matcher *matcher_new(void)
{
    struct matcher *matcher = g_new(struct matcher, 1);
    *matcher = (struct matcher){g_hash_table_new(g_int64_hash, g_int64_equal), g_ptr_array_new()};
    return matcher;
}

void matcher_add(struct matcher *matcher, enum side_name side, const struct site *site,
                 const struct finding *finding)
{
    g_autofree struct stack *stack = site_stack(site);
    uint64_t id = stack_site_id(site, stack);
    uint64_t key = address_key(id, stack);
    struct candidate *candidate = g_hash_table_lookup(matcher->by_addresses, &key);
    if (!candidate) {
        candidate = g_new(struct candidate, 1);
        *candidate = (struct candidate){.keys = {key, id, innermost_key(id, site, stack)}};
        char *location = stack_site_location(site, stack);
        candidate->change = (struct change){.kind = site->kind,
                                            .id = id,
                                            .location = location,
                                            .stack = g_steal_pointer(&stack),
                                            .owned = site->owner != NULL};
        g_hash_table_insert(matcher->by_addresses, &candidate->keys[SAME_ADDRESSES], candidate);
        g_ptr_array_add(matcher->candidates, candidate);
    }
    candidate->on_side[side] = true;
    struct holding held = holding_of(site);
    held.finding = finding;
    holding_add(&candidate->change.held[side], &held);
}

static bool is_paired(const struct candidate *candidate)
{
    return candidate->on_side[BEFORE] && candidate->on_side[AFTER];
}

static bool is_larger(const struct candidate *a, const struct candidate *b)
{
    const struct holding *left = &a->change.held[AFTER];
    const struct holding *right = &b->change.held[AFTER];
    if (left->verdict != right->verdict)
        return left->verdict > right->verdict;
    return left->live_bytes + left->live > right->live_bytes + right->live;
}

// A later site that holds nothing may be an innocent neighbour of the one that was fixed.
static void keep_telling_stack(struct change *head, struct change *merged)
{
    if (head->held[AFTER].live > 0 || head->held[AFTER].verdict == VERDICT_LEAK ||
        merged->held[BEFORE].live <= head->held[BEFORE].live)
        return;
    struct change was = *head;
    head->stack = merged->stack;
    head->location = merged->location;
    merged->stack = was.stack;
    merged->location = was.location;
}

// Where unpaired sites on both sides share a key, the largest on the later side takes in the rest.
static void pair_up(GPtrArray *candidates, enum likeness likeness)
{
    g_autoptr(GHashTable) earlier = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) heads = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < candidates->len; i++) {
        struct candidate *candidate = candidates->pdata[i];
        uint64_t *key = &candidate->keys[likeness];
        const struct candidate *head = g_hash_table_lookup(heads, key);
        if (!candidate->on_side[AFTER])
            g_hash_table_add(earlier, key);
        else if (!candidate->on_side[BEFORE] && (!head || is_larger(candidate, head)))
            g_hash_table_replace(heads, key, candidate);
    }
    // The tables' keys lie in these.
    g_autoptr(GPtrArray) merged = g_ptr_array_new_with_free_func(change_free);
    for (guint i = candidates->len; i-- > 0;) {
        struct candidate *candidate = candidates->pdata[i];
        uint64_t *key = &candidate->keys[likeness];
        struct candidate *head = g_hash_table_lookup(heads, key);
        if (!head || head == candidate || is_paired(candidate) ||
            !g_hash_table_contains(earlier, key))
            continue;
        keep_telling_stack(&head->change, &candidate->change);
        for (enum side_name side = BEFORE; side < SIDE_COUNT; side++)
            holding_add(&head->change.held[side], &candidate->change.held[side]);
        head->on_side[BEFORE] = true;
        g_ptr_array_add(merged, g_ptr_array_steal_index_fast(candidates, i));
    }
}

GPtrArray *matcher_finish(struct matcher *matcher)
{
    GPtrArray *changes = matcher->candidates;
    g_hash_table_unref(matcher->by_addresses);
    g_free(matcher);
    for (enum likeness likeness = SAME_FUNCTIONS; likeness < LIKENESS_COUNT; likeness++)
        pair_up(changes, likeness);
    g_ptr_array_set_free_func(changes, change_free);
    return changes;
}
