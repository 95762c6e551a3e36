#include "commands/diff/changes.h"

#include "commands/diff/coverage.h"
#include "commands/diff/match.h"
#include "report/report.h"
#include "text/progress.h"

#include <stdlib.h>
#include <string.h>

const char *const change_names[] = {
    [CHANGE_NEW] = "new",     [CHANGE_GROWN] = "grown",   [CHANGE_SHRUNK] = "shrunk",
    [CHANGE_FIXED] = "fixed", [CHANGE_UNSEEN] = "unseen", [CHANGE_NONE] = "unchanged",
};

// A warning that many processes share is given once.
static void note_warnings(struct comparison *comparison, enum side_name side)
{
    const GPtrArray *processes = model_processes(comparison->sides[side].model);
    g_autoptr(GArray) shared = report_shared_warnings(processes);
    for (guint i = 0; i < shared->len; i++) {
        const struct shared_warning *one = &g_array_index(shared, struct shared_warning, i);
        if (one->warning->incomplete)
            g_ptr_array_add(comparison->warnings,
                            g_strdup_printf("%s, %s: %s", side == BEFORE ? "before" : "after",
                                            one->who, one->warning->text));
    }
}

static void note_process(struct comparison *comparison, enum side_name name,
                         const struct process *process)
{
    struct side *side = &comparison->sides[name];
    side->processes++;
    side->running_s = MAX(side->running_s, process_seen_s(process));
    side->heap_unseen |= !process_sees_heap(process);
    for (guint i = 0; i < process->suppressed->len; i++)
        comparison->suppressed_sites +=
            g_array_index(process->suppressed, struct suppressed, i).sites;
}

// Unlike its address, this stays the same when its process is loaded again.
static void *part_key(const struct finding_part *part)
{
    const struct site *first = part->sites->pdata[0];
    return GSIZE_TO_POINTER(id_mix(id_mix(0, (uintptr_t)part->process), first->number));
}

static void index_parts(GHashTable *finding_of, const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++) {
        struct finding *finding = findings->pdata[i];
        for (guint j = 0; j < finding->parts->len; j++)
            g_hash_table_insert(finding_of, part_key(finding->parts->pdata[j]), finding);
    }
}

static bool read_side(struct comparison *comparison, enum side_name side, struct matcher *matcher,
                      Coverage *coverage, GError **error)
{
    struct model *model = comparison->sides[side].model;
    const struct conclusion *conclusion = model_conclude(model, error);
    if (!conclusion)
        return false;
    comparison->sides[side].leaks = conclusion->leaks;
    comparison->sides[side].suspects = conclusion->suspects;
    g_autoptr(GHashTable) finding_of = g_hash_table_new(NULL, NULL);
    index_parts(finding_of, conclusion->findings);
    index_parts(finding_of, conclusion->growing);
    const GPtrArray *processes = model_processes(model);
    struct progress progress = progress_start("Reading sites");
    guint done = 0;
    for (; done < processes->len && process_load_sites(processes->pdata[done], error); done++) {
        struct process *process = processes->pdata[done];
        note_process(comparison, side, process);
        coverage_add(coverage, side, process);
        bool batched = process_begin_batch(process);
        for (guint i = 0; i < process->sites->len; i++) {
            const struct site *site = process->sites->pdata[i];
            matcher_add(matcher, side, site,
                        site->part ? g_hash_table_lookup(finding_of, part_key(site->part)) : NULL);
        }
        if (batched)
            process_end_batch(process);
        process_shed(process);
        progress_update(&progress, done, processes->len);
    }
    progress_finish(&progress);
    note_warnings(comparison, side);
    return done == processes->len && model_check(model, error);
}

// A backlog that was freed at exit holds nothing, and is a leak all the same.
static bool is_present(const struct holding *holding)
{
    return holding->live > 0 || holding->verdict == VERDICT_LEAK;
}

static int64_t difference(const struct change *change)
{
    const struct holding *held = change->held;
    int64_t bytes = held[AFTER].live_bytes - held[BEFORE].live_bytes;
    if (kind_traits[change->kind].sized && bytes)
        return bytes;
    int64_t live = held[AFTER].live - held[BEFORE].live;
    // The text shows owned heap only with its owner, so its change must list the owner.
    int64_t owned = held[AFTER].owned_bytes - held[BEFORE].owned_bytes;
    return live ? live : (owned > 0) - (owned < 0);
}

enum change_type change_classify(const struct change *change)
{
    const struct holding *before = &change->held[BEFORE];
    const struct holding *after = &change->held[AFTER];
    if (!is_present(before))
        return CHANGE_NEW;
    if (!is_present(after))
        return CHANGE_FIXED;
    if (difference(change) > 0)
        return CHANGE_GROWN;
    if ((before->verdict == VERDICT_LEAK || before->verdict == VERDICT_GROWING) &&
        after->verdict == VERDICT_BOUNDED)
        return CHANGE_FIXED;
    return difference(change) < 0 ? CHANGE_SHRUNK : CHANGE_NONE;
}

static bool involves_leak(const struct change *change)
{
    return change->held[BEFORE].verdict == VERDICT_LEAK ||
           change->held[AFTER].verdict == VERDICT_LEAK;
}

int change_compare(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    if (a->type != b->type)
        return (int)a->type - (int)b->type;
    if (involves_leak(a) != involves_leak(b))
        return involves_leak(b) - involves_leak(a);
    // Handles are few and matter more than their bytes.
    if (kind_traits[a->kind].sized != kind_traits[b->kind].sized)
        return kind_traits[a->kind].sized - kind_traits[b->kind].sized;
    int64_t larger = llabs(difference(b)) - llabs(difference(a));
    return larger ? (larger > 0) - (larger < 0) : strcmp(a->location, b->location);
}

static int compare_changes(const void *left, const void *right)
{
    return change_compare(*(void *const *)left, *(void *const *)right);
}

static bool is_nameless(const struct change *change)
{
    const struct frame *blamed = stack_blamed(change->stack);
    return blamed && !blamed->function;
}

// What the sites that found no partner are like, on one side.
struct strays {
    bool nameless;
    bool with_lines; // These two are of the program's own code.
    bool without_lines;
    uint32_t leaking_kinds; // Bit N is kind N.
};

static void note_stray(struct strays *strays, const struct change *change, enum side_name side)
{
    const struct frame *blamed = stack_blamed(change->stack);
    bool own = blamed && blamed->role == FRAME_PROGRAM;
    strays->nameless |= is_nameless(change);
    strays->with_lines |= own && blamed->file;
    strays->without_lines |= own && !blamed->file;
    strays->leaking_kinds |= (uint32_t)(change->held[side].verdict >= VERDICT_GROWING)
                             << change->kind;
}

// Whether only one side has debug information, and so inlined and static functions' names.
static bool are_named_differently(const struct strays strays[SIDE_COUNT])
{
    bool stripped[SIDE_COUNT];
    for (enum side_name side = BEFORE; side < SIDE_COUNT; side++)
        stripped[side] = strays[side].without_lines && !strays[side].with_lines;
    return (stripped[BEFORE] && strays[AFTER].with_lines) ||
           (stripped[AFTER] && strays[BEFORE].with_lines);
}

// A leak is fixed whichever of the new sites it has become, if none of them leaks.
static bool may_be_among_new(const struct change *change, const struct strays strays[SIDE_COUNT])
{
    if (change->held[AFTER].process || (change->held[BEFORE].verdict == VERDICT_LEAK &&
                                        !(strays[AFTER].leaking_kinds & 1U << change->kind)))
        return false;
    return are_named_differently(strays) || (strays[AFTER].nameless && is_nameless(change));
}

static void doubt_fixes(struct comparison *comparison, const Coverage *coverage)
{
    const GPtrArray *changes = comparison->changes;
    struct strays strays[SIDE_COUNT] = {0};
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = changes->pdata[i];
        enum side_name side = change->held[BEFORE].process ? BEFORE : AFTER;
        if (side == AFTER || !change->held[AFTER].process)
            note_stray(&strays[side], change, side);
    }
    for (guint i = 0; i < changes->len; i++) {
        struct change *change = changes->pdata[i];
        if (change->type != CHANGE_FIXED)
            continue;
        change->doubt = coverage_doubt(coverage, change);
        if (!change->doubt && may_be_among_new(change, strays))
            change->doubt = "without debug files, it cannot be told from the new sites";
        change->type = change->doubt ? CHANGE_UNSEEN : CHANGE_FIXED;
    }
    if (are_named_differently(strays) || (strays[BEFORE].nameless && strays[AFTER].nameless))
        g_ptr_array_add(comparison->warnings,
                        g_strdup("sites without function names cannot be matched across a rebuild, "
                                 "so the same one may be both unseen and new; add debug files"));
}

static void classify_all(struct comparison *comparison, Coverage *coverage)
{
    bool heap_unseen =
        comparison->sides[BEFORE].heap_unseen || comparison->sides[AFTER].heap_unseen;
    coverage_finish(coverage, comparison->changes);
    for (guint i = comparison->changes->len; i-- > 0;) {
        struct change *change = comparison->changes->pdata[i];
        change->type = change_classify(change);
        if ((heap_unseen && change->kind == KIND_HEAP) ||
            !(is_present(&change->held[BEFORE]) || is_present(&change->held[AFTER])))
            g_ptr_array_remove_index_fast(comparison->changes, i);
    }
    if (heap_unseen)
        g_ptr_array_add(comparison->warnings,
                        g_strdup("the heap is left out, as it was not followed in every process"));
    doubt_fixes(comparison, coverage);
    g_ptr_array_sort(comparison->changes, compare_changes);
}

bool comparison_make(struct comparison *comparison, GError **error)
{
    comparison->warnings = g_ptr_array_new_with_free_func(g_free);
    struct matcher *matcher = matcher_new();
    g_autoptr(Coverage) coverage = coverage_new();
    bool read = read_side(comparison, BEFORE, matcher, coverage, error) &&
                read_side(comparison, AFTER, matcher, coverage, error);
    comparison->changes = matcher_finish(matcher);
    if (read)
        classify_all(comparison, coverage);
    return read;
}

void comparison_clear(struct comparison *comparison)
{
    g_clear_pointer(&comparison->changes, g_ptr_array_unref);
    g_clear_pointer(&comparison->warnings, g_ptr_array_unref);
    for (enum side_name side = BEFORE; side < SIDE_COUNT; side++)
        g_clear_pointer(&comparison->sides[side].model, model_free);
}
