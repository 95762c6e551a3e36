#include "recorder/scan/schedule.h"

#include "recorder/scan/scans.h"

enum {
    FIRST_AGE_S = 6,
    SHORTEST_REST_S = 10,
    EARNED_NS_PER_US = 10,
    SAVED_NS = 300000000, // At most, besides what a dear scan is waiting for.
    // What a pass costs, until one has been timed.
    PASS_NS = 1000000,
    PASS_NS_PER_BLOCK = 100,
    PASS_NS_PER_KB = 500,
    FEWEST_PASSES = 2,
    CREDIT_WAIT_S = 14,
    CREDIT_TIMES_SAVED = 4,
    PILE_BLOCKS = 64,
    PILE_BYTES = 8 << 20,
};
#define LONGEST_REST_US G_TIME_SPAN_HOUR

static struct {
    int64_t balance_ns;
    int64_t settled_us;
} account;

// Shorter ticks speed up the start, as they do ageing.
static int64_t second_us(const struct process *process)
{
    return MIN(process->settings->tick_us, G_USEC_PER_SEC);
}

static int64_t due_us(const struct process *process)
{
    return process->scans->due_us ?: process->started_us + FIRST_AGE_S * second_us(process);
}

// Only blocks from before the current tick can be called lost, so a scan needs a new tick.
bool schedule_is_due(const struct process *process)
{
    const struct finished_scan *last = process->scans->last;
    return process->settings->scan_every_us == 0 && process_is_running(process) &&
           !process->scans->job && process->tick > (last ? last->result->tick : 0) &&
           process->observed_us + second_us(process) / 2 >= due_us(process);
}

static int64_t usual_pass_ns(const struct process *process)
{
    return PASS_NS + MAX(process->sites->totals[KIND_HEAP].live, 0) * PASS_NS_PER_BLOCK +
           MAX(process->probes->usage.rss - process->probes->usage.rss_files, 0) / 1024 *
               PASS_NS_PER_KB;
}

static int64_t expected_ns(const struct process *process)
{
    const struct finished_scan *last = process->scans->last;
    return FEWEST_PASSES * MAX(usual_pass_ns(process), last ? last->result->pass_cost_ns : 0);
}

// What was born in the first quarter of the process's life may be its start-up.
static bool is_piling_up(const struct site *site, uint32_t tick)
{
    struct cohort recent = {0};
    for (uint32_t i = 0; i < site->balances.count; i++) {
        const struct cohort *cohort = &site->balances.items[i];
        if (cohort->birth > tick / 4 && cohort->birth + 1 < tick) {
            recent.live += cohort->live;
            recent.bytes += cohort->bytes;
        }
    }
    return recent.live >= PILE_BLOCKS || recent.bytes >= PILE_BYTES;
}

static bool has_pile(const struct process *process)
{
    const char *library = runtimes_library(process);
    for (guint i = 0; i < process->sites->all->len; i++) {
        const struct site *site = process->sites->all->pdata[i];
        if (site->kind == KIND_HEAP && is_piling_up(site, process->tick) &&
            !(library && target_is_librarys_site(process, site->id, library)))
            return true;
    }
    return false;
}

// A scan must read all of a runtime's heap of objects, and can find nothing lost in it.
static bool is_worthwhile(const struct process *process)
{
    return !runtimes_library(process) || expected_ns(process) <= SAVED_NS || has_pile(process);
}

// A heap that grows by a few megabytes a second outruns the savings, and would never be scanned.
// So an overdue scan may run on credit, which the next has to wait out.
static bool is_affordable(const struct process *process)
{
    int64_t cost_ns = expected_ns(process);
    return cost_ns <= account.balance_ns ||
           (process->observed_us - due_us(process) >= CREDIT_WAIT_S * second_us(process) &&
            cost_ns <= CREDIT_TIMES_SAVED * MIN(account.balance_ns, SAVED_NS) && has_pile(process));
}

// Picks the process whose scan would be affordable soonest if it had the whole budget. So a large
// process neither starves small ones nor is starved by them.
struct process *schedule_pick(const struct run *run, int64_t *allowance_ns)
{
    struct process *first = NULL;
    int64_t first_paid_us = INT64_MAX;
    int64_t dearest_ns = 0;
    int64_t waiting = 0;
    for (guint i = 0; i < run->processes->len; i++) {
        struct process *process = run->processes->pdata[i];
        if (!schedule_is_due(process))
            continue;
        if (!is_worthwhile(process)) {
            process->scans->due_us = process->observed_us + SHORTEST_REST_S * second_us(process);
            continue;
        }
        int64_t cost_ns = expected_ns(process);
        int64_t paid_us = due_us(process) + cost_ns / EARNED_NS_PER_US;
        if (paid_us < first_paid_us) {
            first = process;
            first_paid_us = paid_us;
        }
        dearest_ns = MAX(dearest_ns, cost_ns);
        waiting++;
    }
    int64_t now_us = g_get_monotonic_time();
    int64_t earned_ns = (now_us - (account.settled_us ?: run->started_us)) * EARNED_NS_PER_US;
    account.balance_ns = MIN(account.balance_ns + earned_ns, SAVED_NS + dearest_ns);
    account.settled_us = now_us;
    *allowance_ns = MAX(account.balance_ns / (waiting + 1), 1);
    return first && is_affordable(first) ? first : NULL;
}

void schedule_charge(int64_t cost_ns)
{
    account.balance_ns -= cost_ns;
}

static void add_blocks(void *site G_GNUC_UNUSED, void *loss, void *total)
{
    *(int64_t *)total += ((const struct loss *)loss)->blocks;
}

// The next scan waits as long as the process has lived, or less if more blocks have become
// unreachable.
void schedule_next(struct process *process, bool succeeded)
{
    struct scan_state *state = process->scans;
    int64_t unreached = succeeded ? g_hash_table_size(state->last->result->doubted) : 0;
    if (succeeded)
        g_hash_table_foreach(state->last->result->losses, add_blocks, &unreached);
    int64_t now_us = g_get_monotonic_time();
    int64_t age_us = now_us - process->started_us;
    int64_t shortest_us = SHORTEST_REST_S * second_us(process);
    state->is_follow_up =
        !state->is_follow_up && age_us > shortest_us && unreached > state->most_unreached;
    state->most_unreached = MAX(state->most_unreached, unreached);
    state->due_us = now_us + CLAMP(state->is_follow_up ? 0 : age_us, shortest_us, LONGEST_REST_US);
}
