#include "recorder/scan/schedule.h"

#include "recorder/scan/scans.h"

enum {
    FIRST_AGE_US = 8000000,
    SHORTEST_REST_US = 10000000,
    EARNED_NS_PER_US = 10,
    SAVED_NS = 300000000, // At most, besides what a dear scan is waiting for.
    // What a pass costs, until one has been timed.
    PASS_NS = 1000000,
    PASS_NS_PER_BLOCK = 100,
    PASS_NS_PER_KB = 500,
    FEWEST_PASSES = 2,
};
#define LONGEST_REST_US G_TIME_SPAN_HOUR

static struct {
    int64_t balance_ns;
    int64_t settled_us;
} account;

static int64_t due_us(const struct process *process)
{
    return process->scans.due_us ?: process->started_us + FIRST_AGE_US;
}

// Only blocks from before the current tick can be called lost, so a scan needs a new tick.
bool schedule_is_due(const struct process *process)
{
    const struct finished_scan *last = process->scans.last;
    return process->settings->scan_every_us == 0 && process_is_running(process) &&
           !process->scans.job && process->tick > (last ? last->result->tick : 0) &&
           process->observed_us + MIN(process->settings->tick_us, FIRST_AGE_US) / 2 >=
               due_us(process);
}

static int64_t usual_pass_ns(const struct process *process)
{
    return PASS_NS + MAX(process->sites->totals[KIND_HEAP].live, 0) * PASS_NS_PER_BLOCK +
           MAX(process->usage.rss - process->usage.rss_files, 0) / 1024 * PASS_NS_PER_KB;
}

static int64_t expected_ns(const struct process *process)
{
    const struct finished_scan *last = process->scans.last;
    return FEWEST_PASSES * MAX(usual_pass_ns(process), last ? last->result->pass_cost_ns : 0);
}

// The one goes first whose scan would be paid for first if it had the account to itself. So a large
// process neither starves small ones nor is starved by them.
struct process *schedule_pick(const struct recorder *recorder, int64_t *allowance_ns)
{
    struct process *first = NULL;
    int64_t first_paid_us = INT64_MAX;
    int64_t dearest_ns = 0;
    int64_t waiting = 0;
    for (guint i = 0; i < recorder->processes->len; i++) {
        struct process *process = recorder->processes->pdata[i];
        if (!schedule_is_due(process))
            continue;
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
    int64_t earned_ns = (now_us - (account.settled_us ?: recorder->started_us)) * EARNED_NS_PER_US;
    account.balance_ns = MIN(account.balance_ns + earned_ns, SAVED_NS + dearest_ns);
    account.settled_us = now_us;
    *allowance_ns = MAX(account.balance_ns / (waiting + 1), 1);
    return first && expected_ns(first) <= account.balance_ns ? first : NULL;
}

void schedule_charge(int64_t cost_ns)
{
    account.balance_ns -= cost_ns;
}

static bool has_new_losses(const struct search_result *result)
{
    GHashTableIter walk;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, result->losses);
         g_hash_table_iter_next(&walk, NULL, &value);) {
        const struct loss *loss = value;
        if (loss->blocks > 0 && loss->confirmed == 0 && loss->refuted == 0)
            return true;
    }
    return false;
}

// The rest is as long as the life so far. A loss that no second scan has seen is looked at sooner.
void schedule_next(struct process *process, bool succeeded)
{
    struct scan_state *state = &process->scans;
    int64_t now_us = g_get_monotonic_time();
    state->is_follow_up = succeeded && !state->is_follow_up && has_new_losses(state->last->result);
    int64_t rest_us = state->is_follow_up ? 0 : now_us - process->started_us;
    state->due_us = now_us + CLAMP(rest_us, SHORTEST_REST_US, LONGEST_REST_US);
}
