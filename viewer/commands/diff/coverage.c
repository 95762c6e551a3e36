#include "commands/diff/coverage.h"

#include "support/programs.h"
#include "support/regex.h"

enum {
    SURE_SAMPLED_BYTES = 4 << 20, // Eight samples' worth. Less can be missed by chance,
    SURE_LEAKS = 10,              // as can a leak that would have happened fewer times than this.
    FEW_SITES = 20,
};

// One side's processes of one program or script.
struct program {
    char *key;
    GHashTable *members; // The labels of each, as one text.
    GHashTable *gaps;    // The kinds of warning that say what was not seen.
    double longest_s;
    double old_after_s;
    uint32_t kinds; // Bit N is set if it was seen to acquire kind N.
    guint sites;
    bool sampled;
    bool lasting; // It is more than a shell or a passing system command.
};

struct coverage {
    GHashTable *programs[SIDE_COUNT]; // By key.
    GHashTable *program_of;           // By process.
    const struct program *renamed[SIDE_COUNT];
};

static void program_free(void *item)
{
    struct program *program = item;
    g_hash_table_unref(program->members);
    g_hash_table_unref(program->gaps);
    g_free(program->key);
    g_free(program);
}

Coverage *coverage_new(void)
{
    Coverage *coverage = g_new0(Coverage, 1);
    for (enum side_name side = BEFORE; side < SIDE_COUNT; side++)
        coverage->programs[side] =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, program_free);
    coverage->program_of = g_hash_table_new(NULL, NULL);
    return coverage;
}

void coverage_free(Coverage *coverage)
{
    for (enum side_name side = BEFORE; side < SIDE_COUNT; side++)
        g_hash_table_unref(coverage->programs[side]);
    g_hash_table_unref(coverage->program_of);
    g_free(coverage);
}

static char *program_key(const struct process *process)
{
    g_autofree char *script = process_script(process);
    return script ? g_path_get_basename(script) : g_strdup(process->name);
}

static char *member_key(const struct process *process)
{
    GString *key = g_string_new(NULL);
    for (guint i = 0; i < process->labels->len; i++) {
        const struct label *label = &g_array_index(process->labels, struct label, i);
        g_string_append_printf(key, "%s=%s,", label->key, label->value);
    }
    return g_string_free(key, false);
}

// A warning starts with what was not seen. Its folder, its numbers, and the place, reason and
// advice that follow may all differ between two runs with the same gap.
static char *gap_kind(const char *warning)
{
    const GRegex *details =
        regex_of("(?s)^/[^:]*/|[0-9]+|([:;,]| in | into | after exec| as a child).*");
    return g_regex_replace_literal(details, warning, -1, 0, "", 0, NULL) ?: g_strdup(warning);
}

static void note_gaps(struct program *program, const struct process *process)
{
    // The last warning of a recording that stops early says so. It is only the shorter for that.
    guint count = process->warnings->len;
    count -= count && process->state == PROCESS_UNKNOWN && !process->final;
    for (guint i = 0; i < count; i++) {
        const struct warning *warning = &g_array_index(process->warnings, struct warning, i);
        if (warning->incomplete)
            g_hash_table_add(program->gaps, gap_kind(warning->text));
    }
}

void coverage_add(Coverage *coverage, enum side_name side, const struct process *process)
{
    g_autofree char *key = program_key(process);
    struct program *program = g_hash_table_lookup(coverage->programs[side], key);
    if (!program) {
        program = g_new0(struct program, 1);
        program->members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        program->gaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        program->key = g_steal_pointer(&key);
        g_hash_table_insert(coverage->programs[side], program->key, program);
    }
    g_hash_table_insert(coverage->program_of, (void *)process, program);
    double seen_s = process_seen_s(process);
    g_hash_table_add(program->members, member_key(process));
    program->longest_s = MAX(program->longest_s, seen_s);
    program->old_after_s = MAX(program->old_after_s, (double)process->tick_us *
                                                         process->old_after_ticks / G_USEC_PER_SEC);
    note_gaps(program, process);
    program->sites = MAX(program->sites, process->sites->len);
    program->sampled |= g_str_equal(process->heap_mode, "sampled");
    program->lasting |= !program_is_launcher(process->program) &&
                        (seen_s >= 1 || !program_is_system_command(process->program));
    for (guint i = 0; i < process->sites->len; i++)
        program->kinds |= 1U << ((struct site *)process->sites->pdata[i])->kind;
    for (guint i = 0; i < process->samples->len; i++)
        for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
            if (g_array_index(process->samples, struct sample, i).kinds[kind].live > 0)
                program->kinds |= 1U << kind;
}

// The one lasting program that only this side has. NULL if there are none or several.
static const struct program *only_on(const Coverage *coverage, enum side_name side)
{
    const struct program *found = NULL;
    GHashTableIter walk;
    void *key = NULL;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, coverage->programs[side]);
         g_hash_table_iter_next(&walk, &key, &value);) {
        const struct program *program = value;
        if (!program->lasting ||
            g_hash_table_contains(coverage->programs[side == BEFORE ? AFTER : BEFORE], key))
            continue;
        if (found)
            return NULL;
        found = program;
    }
    return found;
}

static const struct program *holder(const Coverage *coverage, const struct change *change,
                                    enum side_name side)
{
    return g_hash_table_lookup(coverage->program_of, change->held[side].process);
}

// If one program has gone and one has come, that is a rebuild under another name, unless they have
// many sites and none of their own code in common.
void coverage_finish(Coverage *coverage, const GPtrArray *changes)
{
    const struct program *gone = only_on(coverage, BEFORE);
    const struct program *come = only_on(coverage, AFTER);
    if (!gone || !come)
        return;
    bool related = MAX(gone->sites, come->sites) < FEW_SITES;
    for (guint i = 0; !related && i < changes->len; i++) {
        const struct change *change = changes->pdata[i];
        const struct frame *blamed = stack_blamed(change->stack);
        related = holder(coverage, change, BEFORE) == gone &&
                  holder(coverage, change, AFTER) == come && blamed &&
                  blamed->role == FRAME_PROGRAM && g_strcmp0(blamed->function, "main") != 0;
    }
    coverage->renamed[BEFORE] = gone;
    coverage->renamed[AFTER] = related ? come : NULL;
}

// Labels may change with a release, so a member is missing only if there are fewer of them.
static bool lacks_member(const struct program *later, const struct program *earlier,
                         const struct process *process)
{
    g_autofree char *member = member_key(process);
    return !g_hash_table_contains(later->members, member) &&
           g_hash_table_size(later->members) < g_hash_table_size(earlier->members);
}

// A gap that the earlier side had too did not hide the site then.
static bool has_new_gap(const struct program *later, const struct program *earlier)
{
    GHashTableIter walk;
    void *gap = NULL;
    for (g_hash_table_iter_init(&walk, later->gaps); g_hash_table_iter_next(&walk, &gap, NULL);)
        if (!g_hash_table_contains(earlier->gaps, gap))
            return true;
    return false;
}

// A run of half the length will do. So will a shorter one that has an old generation, and has gone
// well past the time when the site first held something, and would have leaked many times.
static bool is_too_brief(const struct program *later, const struct change *change)
{
    const double jitter_s = 0.1;
    const struct holding *held = &change->held[BEFORE];
    double earlier_s = process_seen_s(held->process);
    double enough_s = MAX(later->old_after_s, 2 * held->first_held_s);
    if (held->verdict >= VERDICT_GROWING)
        enough_s = MAX(enough_s, SURE_LEAKS * earlier_s / (double)MAX(held->live, 1));
    return later->longest_s < MIN(earlier_s / 2 - jitter_s, enough_s);
}

// A program that runs SQL has a connection, and a runtime has objects.
static bool sees_kind(const struct program *later, enum kind kind)
{
    if (kind_traits[kind].made_from)
        return later->kinds & (1U << kind | 1U << kind_traits[kind].made_from);
    return !kind_traits[kind].collected || later->kinds & 1U << kind;
}

const char *coverage_doubt(const Coverage *coverage, const struct change *change)
{
    const struct holding *held = &change->held[BEFORE];
    const struct program *earlier = holder(coverage, change, BEFORE);
    const struct program *later =
        earlier == coverage->renamed[BEFORE]
            ? coverage->renamed[AFTER]
            : g_hash_table_lookup(coverage->programs[AFTER], earlier->key);
    if (!later || lacks_member(later, earlier, held->process))
        return "its process is not on the later side";
    if (is_too_brief(later, change))
        return "the later side ran too briefly to tell";
    if (change->held[AFTER].process)
        return NULL;
    if (!sees_kind(later, change->kind))
        return "the later side saw nothing of this kind";
    if (has_new_gap(later, earlier))
        return "part of the later side was not seen";
    bool sampled =
        kind_traits[change->kind].collected || (change->kind == KIND_HEAP && later->sampled);
    if (sampled && held->live_bytes < SURE_SAMPLED_BYTES)
        return "the later side's samples could miss so little";
    return NULL;
}
