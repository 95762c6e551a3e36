// Sums up the sites that make one finding in one process, and collects the evidence.
#include "model/private.h"

#include "judge/explain.h"
#include "model/lines.h"
#include "text/words.h"

#include <string.h>

static int compare_label_counts(const void *left, const void *right)
{
    const struct label_count *a = left;
    const struct label_count *b = right;
    return a->live != b->live ? COMPARE(b->live, a->live) : strcmp(a->label, b->label);
}

static GArray *sum_labels(const GPtrArray *sites, bool freed_at_exit)
{
    GArray *sum = label_counts_new();
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        const GArray *labels =
            freed_at_exit && site->peak_labels ? site->peak_labels : site->labels;
        for (guint j = 0; labels && j < labels->len; j++) {
            const struct label_count *count = &g_array_index(labels, struct label_count, j);
            guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, count->label));
            if (!place) {
                g_array_append_vals(sum, &(struct label_count){g_strdup(count->label)}, 1);
                place = sum->len;
                g_hash_table_insert(places, count->label, GUINT_TO_POINTER(place));
            }
            g_array_index(sum, struct label_count, place - 1).live += count->live;
        }
    }
    g_array_sort(sum, compare_label_counts);
    return sum;
}

static void sum_sites(struct finding_part *part)
{
    struct finding_figures *figures = &part->figures;
    figures->lost = figures->lost_bytes = UNKNOWN;
    for (guint i = 0; i < part->sites->len; i++) {
        const struct site *site = part->sites->pdata[i];
        part->estimated |= site->estimated;
        figures->live += site->live;
        figures->live_bytes += site->live_bytes;
        figures->untouched_bytes += (int64_t)(site->untouched_share * (double)site->live_bytes);
        figures->owned_bytes += site->owned_bytes;
        figures->growth_per_hour += site->growth_per_hour;
        figures->growth_bytes_per_hour += site->growth_bytes_per_hour;
        if (site->scan) {
            figures->lost = MAX(figures->lost, 0) + site_lost(site);
            figures->lost_bytes =
                MAX(figures->lost_bytes, 0) + MIN(site->scan->lost_bytes, site->live_bytes);
        }
    }
}

static void piece_clear(void *item)
{
    g_free(((struct piece *)item)->location);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left;
    const struct piece *b = right;
    return COMPARE(kind_gravity(b->kind, (double)b->held.live, (double)b->held.bytes),
                   kind_gravity(a->kind, (double)a->held.live, (double)a->held.bytes));
}

const char *sites_type(const GPtrArray *sites)
{
    enum { NEARLY_ALL_PERCENT = 90 };
    const struct site *first = sites->pdata[0];
    int64_t balance = 0;
    for (guint i = 0; kind_traits[first->kind].collected && i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        bool alike = g_strcmp0(site->acquirer, first->acquirer) == 0;
        balance += site->peak_bytes * (alike * 100 - NEARLY_ALL_PERCENT);
    }
    return balance > 0 ? first->acquirer : NULL;
}

// A line comes twice if a walk reached only some of its sites.
static void add_piece(GArray *pieces, struct piece piece)
{
    enum { MOST_COMPARED = 64 };
    for (guint i = 0; kind_traits[piece.kind].collected && i < MIN(pieces->len, MOST_COMPARED);
         i++) {
        struct piece *same = &g_array_index(pieces, struct piece, i);
        if (same->kind != piece.kind || !g_str_equal(same->location, piece.location))
            continue;
        same->held.live += piece.held.live;
        same->held.bytes += piece.held.bytes;
        same->type = g_strcmp0(same->type, piece.type) == 0 ? piece.type : NULL;
        piece_clear(&piece);
        return;
    }
    g_array_append_val(pieces, piece);
}

static void list_pieces(struct finding_part *part, const GPtrArray *lines)
{
    part->pieces = array_new_clearing(sizeof(struct piece), piece_clear);
    for (guint i = 0; lines && (lines->len > 1 || part->blames_keeper) && i < lines->len; i++) {
        const struct line *line = lines->pdata[i];
        const struct site *site = line_site(line);
        struct piece piece = {site->kind, stack_site_location(site, line->stack),
                              sites_type(line->sites), line->held, site->estimated};
        add_piece(part->pieces, piece);
        enum kind lead = ((struct site *)part->sites->pdata[0])->kind;
        if (site->kind == lead || !kind_traits[site->kind].sized)
            continue;
        part->figures.owned_bytes += line->held.bytes;
        // Objects and the blocks that they own are one structure, with one rate.
        if (kind_is_plain_memory(lead) && kind_is_plain_memory(site->kind) &&
            part->figures.growth_bytes_per_hour > 0)
            part->figures.growth_bytes_per_hour += line->bytes_per_hour;
    }
    g_array_sort(part->pieces, compare_pieces);
}

static const struct diagnosis *gravest_diagnosis(const GPtrArray *sites, int64_t *affected)
{
    const struct diagnosis *gravest = NULL;
    for (guint i = 0; i < sites->len; i++) {
        const struct diagnosis *diagnosis = ((struct site *)sites->pdata[i])->diagnosis;
        if (!diagnosis || diagnosis == gravest || diagnosis->verdict < VERDICT_SUSPECT)
            continue;
        *affected += diagnosis->affected;
        if (!gravest || diagnosis->verdict > gravest->verdict)
            gravest = diagnosis;
    }
    return gravest;
}

// In a pool, the stack that opened a socket names only its first borrower.
static void blame_last_use(struct finding_part *part, const struct diagnosis *diagnosis)
{
    for (guint i = 0; i < part->sites->len; i++) {
        const GPtrArray *handles = ((struct site *)part->sites->pdata[i])->handles;
        for (guint j = 0; handles && j < handles->len; j++) {
            const struct handle *handle = handles->pdata[j];
            if (handle->diagnosis == diagnosis && handle->culprit && handle->use_stack != UNKNOWN) {
                part->stack = last_use_stack(handle, part->process->private->harmless_writers);
                part->last_use = true;
                return;
            }
        }
    }
}

static void note_cycle(const struct site *head, GStrvBuilder *evidence)
{
    enum { MOST_SHOWN = 6 };
    const GArray *cycle = head->scan->cycle;
    // The links inside what a library made are not the program's to change.
    g_autofree struct stack *stack = site_stack(head);
    bool own = !stack_maker(head, stack);
    GString *text = g_string_new(own ? "They keep each other alive in a cycle: "
                                     : "They point to each other in a cycle: ");
    for (guint i = 0; i < MIN(cycle->len, MOST_SHOWN); i++) {
        const struct site *site = process_site(head->process, g_array_index(cycle, uint32_t, i));
        g_autofree char *location = site ? site_location(site) : g_strdup("?");
        g_string_append_printf(text, "%s -> ", location);
    }
    g_string_append_printf(text, "%sback to the first.%s", cycle->len > MOST_SHOWN ? "... -> " : "",
                           own ? " If they are reference-counted, make one of these links weak."
                               : "");
    say(evidence, g_string_free(text, false));
}

static void note_reachability(const struct finding_part *part, GStrvBuilder *evidence)
{
    const struct site *site = part->sites->pdata[0];
    if (site->owned_lost_bytes > 0 && !reason_is_loss(part->reason))
        say(evidence, g_strdup_printf("A scan found no pointer to %s of the heap inside.",
                                      words_bytes((double)site->owned_lost_bytes).text));
    bool lost = reason_is_loss(part->reason) && site_lost(site) > 0;
    const struct site *head = lost && site->scan->head ? site->scan->head : site;
    if (lost && head->scan && head->scan->cycle)
        note_cycle(head, evidence);
    else if (lost && site->scan->indirect == site->scan->lost &&
             (head == site || !g_ptr_array_find(part->sites, head, NULL)))
        g_strv_builder_add(evidence, "Only other lost blocks point to these.");
    g_autofree char *path = site_path_from_root(site);
    uint32_t steps = path ? site->scan->steps : 0;
    bool stale = steps > 0 && site->scan->path[steps - 1].blocks != site->held;
    if (path)
        say(evidence, g_strdup_printf("%s alive by %s%s.", lost ? "The rest are kept" : "Kept",
                                      path, stale ? ", at the last scan" : ""));
}

// Only a site's commonest labels are known, so they stand for the rest.
static void note_deleted_files(const GPtrArray *sites, GStrvBuilder *evidence)
{
    int64_t listed = 0;
    int64_t deleted = 0;
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        bool of_files = site->kind == KIND_FILE || site->kind == KIND_MMAP;
        for (guint j = 0; of_files && site->labels && j < site->labels->len; j++) {
            const struct label_count *count = &g_array_index(site->labels, struct label_count, j);
            listed += count->live;
            deleted += g_str_has_suffix(count->label, " (deleted)") ? count->live : 0;
        }
    }
    if (deleted > 0)
        say(evidence, g_strdup_printf("%s of its files are deleted, and keep their disk space for "
                                      "as long as they are held.",
                                      deleted == listed      ? "All"
                                      : 2 * deleted > listed ? "Most"
                                                             : "Some"));
}

// The variable that holds the most of these sites' blocks, if need be only from one line; or NULL.
static const char *variable_holding(const GPtrArray *sites, const struct frame *line)
{
    const struct site *best = NULL;
    for (guint i = 0; sites && i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        const struct reachability *scan = site->scan;
        if (!scan || !scan->root || !scan->root_is_variable ||
            (best && best->peak_bytes >= site->peak_bytes))
            continue;
        g_autofree struct stack *stack = line ? site_stack(site) : NULL;
        if (!line || (stack->depth && stack_blamed(stack) == line))
            best = site;
    }
    return best ? best->scan->root : NULL;
}

static bool has_objects(const GPtrArray *sites)
{
    for (guint i = 0; sites && i < sites->len; i++)
        if (kind_traits[((struct site *)sites->pdata[i])->kind].collected)
            return true;
    return false;
}

// No scan follows sampled objects, but it names the container whose table grows with them. A dict's
// grows by doubling, and may not have been judged to belong to them.
static void note_container(const struct cause *cause, GStrvBuilder *evidence)
{
    const struct site *first = cause->sites->pdata[0];
    // Blocks that only such objects point to are reached from the objects' pools.
    bool hangs_from_objects = first->process->runtime->pools_objects && first->kind == KIND_HEAP &&
                              has_objects(cause->all_sites) && !site_lost(first) &&
                              !(first->scan && first->scan->root_is_variable);
    if (!kind_traits[first->kind].collected && !hangs_from_objects)
        return;
    g_autofree struct stack *stack = site_stack(first);
    const char *variable = variable_holding(cause->all_sites, NULL);
    if (!variable && stack->depth)
        variable = variable_holding(first->process->private->sites, stack_blamed(stack));
    if (variable)
        say(evidence, g_strdup_printf("It grows together with %s.", variable));
}

// The figures are those of the sum, if that is what the verdict describes.
static void take_growth(struct finding_part *part, const struct growth *sum)
{
    // What is lost is not freed at exit, whatever else its sites held.
    part->freed_at_exit = sum->freed_at_exit && !(reason_is_loss(part->reason) &&
                                                  2 * part->figures.lost > sum->held.live);
    if (part->freed_at_exit) {
        part->figures.live = sum->held.live;
        part->figures.live_bytes = sum->held.bytes;
    }
    if (shape_is_steady(sum->shape)) {
        part->figures.growth_per_hour = sum->per_hour;
        part->figures.growth_bytes_per_hour = sum->bytes_per_hour;
    } else if (part->figures.live == 1 && reason_is_loss(part->reason)) {
        part->figures.growth_per_hour = part->figures.growth_bytes_per_hour = 0;
    }
    part->figures.growth_bytes_per_hour *= MAX(0, 1 - (double)part->figures.untouched_bytes /
                                                          (double)MAX(part->figures.live_bytes, 1));
}

struct finding_part *part_new(const struct cause *cause)
{
    const struct site *first = cause->sites->pdata[0];
    const struct timeline *timeline = first->process->private->timeline;
    const struct judgement *judgement = &cause->judgement;
    struct finding_part *part = g_new(struct finding_part, 1);
    *part = (struct finding_part){
        .process = first->process,
        .sites = g_ptr_array_ref(cause->sites),
        .verdict = judgement->verdict,
        .reason = judgement->reason,
        .pattern = judgement->pattern,
        .wait_s = judgement_wait_s(judgement, timeline),
        .peer = cause->peer ? g_strdup(cause->peer->label) : NULL,
        .labels = cause->peer ? label_counts_new()
                              : sum_labels(cause->sites, cause->growth.freed_at_exit),
    };
    part->holder = first->held_by;
    part->stack = keeper_stack(cause->sites);
    g_autofree struct stack *usual = part->stack ? site_stack(first) : NULL;
    part->blames_keeper =
        usual && line_id(stack_blamed(usual)) != line_id(stack_blamed(part->stack));
    sum_sites(part);
    take_growth(part, &cause->growth);
    list_pieces(part, cause->lines);

    int64_t affected = cause->peer ? cause->peer->diagnosis->affected : 0;
    const struct diagnosis *diagnosis =
        cause->peer ? cause->peer->diagnosis : gravest_diagnosis(cause->sites, &affected);
    g_autoptr(GStrvBuilder) evidence = g_strv_builder_new();
    if (diagnosis &&
        (diagnosis->condition != CONDITION_LEFT_OPEN || part->verdict < VERDICT_LEAK)) {
        g_strv_builder_add(evidence, diagnosis->text);
        part->condition = diagnosis->condition;
        blame_last_use(part, diagnosis);
    }
    if (diagnosis && !shape_is_steady(cause->growth.shape)) {
        part->figures.live = MIN(part->figures.live, affected);
        part->figures.growth_per_hour = 0;
    }
    if (cause->witness && cause->witness->kind != first->kind && reason_is_loss(part->reason)) {
        g_strv_builder_add(evidence, "The heap that goes with it is lost.");
    } else if (cause->witness) {
        g_autofree char *location = site_location(cause->witness);
        say(evidence, g_strdup_printf("The evidence is that of its %s from %s.",
                                      kind_traits[cause->witness->kind].plural, location));
    }
    judgement_explain(judgement, timeline, evidence);
    note_reachability(part, evidence);
    note_container(cause, evidence);
    note_deleted_files(cause->all_sites, evidence);
    char *remark = part->process->runtime->remark ? part->process->runtime->remark(part) : NULL;
    if (remark)
        say(evidence, remark);
    part->evidence = g_strv_builder_end(evidence);

    if (!part->stack)
        part->stack = stack_blame_among(cause->sites);
    part->line_free_id = part->condition == CONDITION_SLOW_PEER
                             ? id_mix_text(0, part->peer)
                             : place_id(first->kind, part->blames_keeper ? "" : first->acquirer,
                                        stack_blamed(part->stack));
    return part;
}

void part_free(struct finding_part *part)
{
    g_ptr_array_unref(part->sites);
    g_array_unref(part->pieces);
    g_free(part->peer);
    g_free(part->summary);
    g_free(part->stack);
    g_strfreev(part->evidence);
    g_array_unref(part->labels);
    g_free(part);
}
