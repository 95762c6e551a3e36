// links: viewer
#include "text/terminal.h"
#include "text/words.h"

#include <glib.h>
#include <setjmp.h>

#include <cmocka.h>

static void figures_round_into_the_next_unit(G_GNUC_UNUSED void **state)
{
    assert_string_equal(words_bytes(999).text, "999 B");
    assert_string_equal(words_bytes(1023).text, "1.0 KB");
    assert_string_equal(words_bytes(-310.0 * (1 << 20)).text, "-310 MB");
    assert_string_equal(words_count(-123456).text, "-123,456");
    assert_string_equal(words_short_count(999999).text, "1.0M");
    assert_string_equal(words_duration(0.9999).text, "1.0 s");
    assert_string_equal(words_duration(3599).text, "1 h");
    assert_string_equal(words_duration(12000).text, "3 h 20 min");
    assert_string_equal(words_duration(48 * 3600 - 1).text, "2 d");
    assert_string_equal(words_rate(KIND_SOCKET, 1200, 0).text, "+1,200/h");
    assert_string_equal(words_rate(KIND_STATEMENT, 59.2e6, 0).text, "+59 million/h");
}

static void assert_fits(const char *text, int columns, const char *expected)
{
    g_autofree char *fitted = terminal_fit(text, columns);
    assert_string_equal(fitted, expected);
}

static void foreign_text_is_tamed_and_cut_by_columns(G_GNUC_UNUSED void **state)
{
    assert_fits("SELECT a\r\n    FROM t", 80, "SELECT a FROM t");
    assert_fits("\033[2J\xc2\x9b\xff", 80, "\\x1b[2J\\u009b\ufffd");
    assert_fits("検索検索検索", 8, "検索...");
    assert_fits("abcdef", 2, "..");
    assert_fits(NULL, 5, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_round_into_the_next_unit),
        cmocka_unit_test(foreign_text_is_tamed_and_cut_by_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
