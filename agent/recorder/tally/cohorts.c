#include "recorder/tally/cohorts.h"

#include "ledger/span.h"

#include <string.h>

static void absorb(struct cohort *into, const struct cohort *from)
{
    into->live += from->live;
    into->bytes += from->bytes;
}

static void merge_spans(struct balances *balances, uint32_t now)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < balances->count; i++) {
        struct cohort cohort = balances->items[i];
        cohort.birth = span_start(cohort.birth, now, SPAN_COHORT_DETAIL);
        if (kept > 0 && balances->items[kept - 1].birth == cohort.birth)
            absorb(&balances->items[kept - 1], &cohort);
        else if (cohort.live || cohort.bytes)
            balances->items[kept++] = cohort;
    }
    balances->count = kept;
    balances->rounded_at = now;
}

void balances_add(struct balances *balances, struct cohort change, uint32_t now)
{
    if (!change.live && !change.bytes)
        return;
    if (balances->rounded_at != now)
        merge_spans(balances, now);
    change.birth = span_start(change.birth, now, SPAN_COHORT_DETAIL);
    uint32_t place = balances->count;
    while (place > 0 && balances->items[place - 1].birth > change.birth)
        place--;
    if (place > 0 && balances->items[place - 1].birth == change.birth) {
        absorb(&balances->items[place - 1], &change);
        return;
    }
    balances->items = g_renew(struct cohort, balances->items, balances->count + 1);
    memmove(&balances->items[place + 1], &balances->items[place],
            (balances->count - place) * sizeof change);
    balances->items[place] = change;
    balances->count++;
}

static bool holds_something(const struct cohort *cohort)
{
    return cohort->live > 0 && cohort->bytes >= 0;
}

void balances_settle(struct balances *balances, GArray *cohorts)
{
    struct cohort *settled = (struct cohort *)g_array_set_size(cohorts, balances->count + 1)->data;
    uint32_t count = 0;
    struct cohort owed = {0};
    for (uint32_t i = 0; i < balances->count; i++) {
        owed.birth = balances->items[i].birth;
        absorb(&owed, &balances->items[i]);
        if (holds_something(&owed)) {
            settled[count++] = owed;
            owed = (struct cohort){0};
        }
    }
    while (count > 0 && (owed.live || owed.bytes) && !holds_something(&owed)) {
        owed.birth = settled[--count].birth;
        absorb(&owed, &settled[count]);
    }
    owed.bytes = MAX(owed.bytes, 0);
    if (holds_something(&owed))
        settled[count++] = owed;
    g_array_set_size(cohorts, count);
}
