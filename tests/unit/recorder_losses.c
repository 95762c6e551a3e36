// links: recorder
#include "recorder/probes/probes.h"
#include "recorder/store/store.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void every_loss_has_its_own_warning_given_once(void **state G_GNUC_UNUSED)
{
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    struct recorder recorder = {.settings = settings_new()};
    recorder.store = store_new(&recorder, path, NULL);
    struct process *process = process_new(&recorder, getpid(), 0);
    for (size_t loss = 0; loss < LOSS_COUNT; loss++) {
        process->status.losses[loss] = 1;
        blind_spots_report(process);
        assert_int_equal(recorder.store->warnings->len, loss + 1);
    }
    assert_false(g_hash_table_contains(process->warnings, "(null)"));
    store_close(recorder.store);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_loss_has_its_own_warning_given_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
