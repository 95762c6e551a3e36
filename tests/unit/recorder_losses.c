// links: recorder
#include "recorder/lifecycle.h"
#include "recorder/probes/probes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static void every_loss_has_its_own_warning_given_once(void **state G_GNUC_UNUSED)
{
    struct run run = {0};
    struct process *process = lifecycle_begin(&run, getpid(), 0);
    for (size_t loss = 0; loss < LOSS_COUNT; loss++) {
        process->probes->status.losses[loss] = 1;
        blind_spots_report(process);
        assert_int_equal(run.remarks.length, loss + 1);
    }
    assert_false(g_hash_table_contains(process->warnings, "(null)"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_loss_has_its_own_warning_given_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
