#include "judge/decide.h"

#include "judge/parameters.h"

static bool steady(const struct evidence *e)
{
    return shape_is_steady(e->growth.shape);
}

static bool few_samples(const struct evidence *e)
{
    return e->estimated && e->growth.rises < HANDFUL && e->gained_bytes < WELL_SAMPLED_BYTES;
}

static bool weighty(const struct evidence *e)
{
    bool excused = e->provenance >= CODE_COLLECTOR &&
                   (e->kind != KIND_HEAP || (double)e->growth.held.bytes < RUNTIME_ALLOWANCE);
    return e->weight >= WEIGHTY_SHARE && !excused && !few_samples(e);
}

static bool runtime_own(const struct evidence *e)
{
    return e->provenance == CODE_RUNTIME && !(steady(e) && weighty(e)) &&
           (!shape_is_settled(e->growth.shape) || e->loss.lost.live > 0 ||
            e->diagnosed > VERDICT_BOUNDED);
}

static bool state(const struct evidence *e)
{
    return e->diagnosed == VERDICT_LEAK;
}

// Blocks that look lost and are freed later have a pointer that the scan cannot read.
static bool truly_lost(const struct evidence *e)
{
    const struct loss_facts *loss = &e->loss;
    return loss->lost.live > 0 &&
           (!loss->automatic ||
            (double)loss->refuted <= REFUTED_SHARE * (double)(loss->lost.live + loss->refuted));
}

static bool keeps_losing(const struct evidence *e)
{
    const struct loss_facts *loss = &e->loss;
    enum growth_shape shape = e->growth.shape;
    bool recurs = loss->births >= SEVERAL && ((double)loss->lost.live >= MANY_LOST ||
                                              (shape != SHAPE_STARTUP && shape != SHAPE_LEVELLED));
    // One look at a running process is enough only if the history agrees.
    bool sure = !loss->automatic || (loss->rose && (double)loss->confirmed >= SEVERAL) ||
                (steady(e) && loss->births >= PILE_OF_COPIES);
    return truly_lost(e) && recurs && sure && (e->provenance == CODE_OWN || !e->dropped_at_exit);
}

// Growth that stops at a limit has not levelled off.
static bool ran_out(const struct evidence *e)
{
    bool stuck = resource_traits[e->resource].counted && 2 * e->growth.old > e->growth.held.live;
    bool grew = e->growth.shape >= SHAPE_RISING ||
                ((stuck || e->stopped_at_limit) && e->growth.steps >= SEVERAL);
    return e->exhausting && grew && !e->pile.in_use && !(e->estimated && e->growth.steps < SEVERAL);
}

static bool pile(const struct evidence *e)
{
    return e->piled && (e->growth.shape == SHAPE_ACCUMULATING || e->growth.shape == SHAPE_DRIP);
}

// A large pile of old copies is a leak even if it has slowed or stopped, as at a server's cap.
static bool hoard(const struct evidence *e)
{
    double copies = (double)MIN(e->pile.copies, e->growth.old);
    enum pile_rule rule = kind_traits[e->kind].pile;
    double caches = rule == PILE_PER_CONNECTION ? (double)MAX(1, e->pile.connections) : 1;
    return (rule == PILE_BY_LABELS || rule == PILE_PER_CONNECTION) && !e->pile.in_use &&
           copies >= HOARD * caches && e->growth.steps >= LEAST_EPISODES &&
           e->growth.old_ever_released == 0;
}

static bool weight(const struct evidence *e)
{
    return steady(e) && weighty(e) && e->long_lasting && !e->uncollected && !e->pile.in_use;
}

static bool cut_short(const struct evidence *e)
{
    return (e->growth.unbroken || steady(e)) && (weighty(e) || e->piled) &&
           !kind_traits[e->kind].collected;
}

static bool every_worker(const struct evidence *e)
{
    return e->in_every_worker && cut_short(e);
}

// As under LeakSanitizer, one block is enough. A scan that nobody asked for must find many.
static bool lost(const struct evidence *e)
{
    return truly_lost(e) && e->provenance == CODE_OWN &&
           (!e->loss.automatic || (double)e->loss.confirmed >= MANY_LOST);
}

static bool stuck(const struct evidence *e)
{
    return e->diagnosed == VERDICT_SUSPECT;
}

static bool crowding(const struct evidence *e)
{
    bool recent = !shape_is_settled(e->growth.shape) || resource_traits[e->resource].counted;
    return (e->exhausting && recent) || (e->crowding && steady(e));
}

// If a collection has freed much of it, it is a cache that evicts.
static bool uncollected(const struct evidence *e)
{
    return e->uncollected && weighty(e) && e->weight >= UNCOLLECTED_SHARE && e->long_lasting &&
           (double)e->growth.old_ever_released <= FEW_DEPARTURES * (double)e->growth.held.live;
}

static bool many_lost(const struct evidence *e)
{
    return truly_lost(e) && !e->dropped_at_exit && (double)e->loss.confirmed >= MANY_LOST;
}

static bool lost_once(const struct evidence *e)
{
    return truly_lost(e) && (!e->loss.automatic || e->loss.confirmed > 0);
}

static bool unsettled(const struct evidence *e)
{
    return !shape_is_settled(e->growth.shape);
}

static const struct {
    bool (*applies)(const struct evidence *evidence);
    enum verdict verdict;
    const char *basis;
    const char *pattern; // NULL to use the pattern of the growth's shape.
} rules[REASON_COUNT] = {
    [REASON_RUNTIME_OWN] = {runtime_own, VERDICT_UNDECIDED},
    [REASON_STATE] = {state, VERDICT_LEAK, "handles"},
    [REASON_KEEPS_LOSING] = {keeps_losing, VERDICT_LEAK, "lost", "unreachable"},
    [REASON_RAN_OUT] = {ran_out, VERDICT_LEAK, "limit", "exhausted"},
    [REASON_PILE] = {pile, VERDICT_LEAK, "handles"},
    [REASON_HOARD] = {hoard, VERDICT_LEAK, "handles", "accumulating"},
    [REASON_WEIGHT] = {weight, VERDICT_LEAK, "weight"},
    [REASON_EVERY_WORKER] = {every_worker, VERDICT_LEAK, "weight", "accumulating"},
    [REASON_LOST] = {lost, VERDICT_LEAK, "lost", "unreachable"},
    [REASON_STUCK] = {stuck, VERDICT_SUSPECT},
    [REASON_CROWDING] = {crowding, VERDICT_SUSPECT, NULL, "exhausted"},
    [REASON_UNCOLLECTED] = {uncollected, VERDICT_SUSPECT},
    [REASON_MANY_LOST] = {many_lost, VERDICT_SUSPECT, NULL, "unreachable"},
    [REASON_STEADY] = {steady, VERDICT_GROWING},
    [REASON_LOST_ONCE] = {lost_once, VERDICT_BOUNDED, NULL, "lost once"},
    [REASON_UNSETTLED] = {unsettled, VERDICT_UNDECIDED},
    [REASON_SETTLED] = {NULL, VERDICT_BOUNDED},
};

static const char *const shape_names[SHAPE_COUNT] = {
    [SHAPE_EMPTY] = "empty",
    [SHAPE_STARTUP] = "start-up",
    [SHAPE_LEVELLED] = "levelled off",
    [SHAPE_TURNOVER] = "turnover",
    [SHAPE_SLOWING] = "slowing",
    [SHAPE_TOO_EARLY] = "too early",
    [SHAPE_RISING] = "rising",
    [SHAPE_LOAD] = "rising load",
    [SHAPE_LAST_PHASE] = "last phase",
    [SHAPE_PAUSED] = "paused",
    [SHAPE_ACCUMULATING] = "accumulating",
    [SHAPE_DRIP] = "drip",
    [SHAPE_BACKLOG] = "backlog",
    [SHAPE_REBUILT] = "growing set",
    [SHAPE_GROWING_BLOCK] = "growing block",
};

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"bounded", "undecided", "growing", "suspect", "leak"};
    return names[verdict];
}

const char *reason_basis(enum reason reason)
{
    return rules[reason].basis;
}

struct judgement judge_site(const struct timeline *timeline, const struct site_facts *site)
{
    struct judgement judgement = {.evidence = evidence_measure(timeline, site)};
    while (rules[judgement.reason].applies && !rules[judgement.reason].applies(&judgement.evidence))
        judgement.reason++;
    judgement.verdict = rules[judgement.reason].verdict;
    judgement.pattern =
        rules[judgement.reason].pattern ?: shape_names[judgement.evidence.growth.shape];
    return judgement;
}

bool judgement_is_graver(const struct judgement *first, const struct judgement *second)
{
    return first->verdict != second->verdict ? first->verdict > second->verdict
                                             : first->reason < second->reason;
}

bool judgement_was_cut_short(const struct judgement *judgement)
{
    return judgement->verdict < VERDICT_LEAK && cut_short(&judgement->evidence);
}

double judgement_doubt(const struct judgement *judgement)
{
    const struct evidence *e = &judgement->evidence;
    if (judgement->verdict >= VERDICT_SUSPECT || judgement->reason == REASON_RUNTIME_OWN ||
        e->growth.shape < SHAPE_RISING || e->growth.rises < RISING_TICKS)
        return 0;
    return e->piled ? 1 : e->weight / WEIGHTY_SHARE;
}
