// links: recorder
#include "recorder/tally/labels.h"
#include "support/units.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void literals_become_question_marks(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *raw;
        const char *expected;
        bool mysql;
    } cases[] = {
        {"SELECT a1 FROM t2 WHERE id = 42", "SELECT a1 FROM t2 WHERE id = ?"},
        {"  select\r\n\t'it''s', x'AB', 1.5e-3, .5, 0xFF; ", "select ?, ?, ?, ?, ?;"},
        {"SELECT ?1, :2, $3, :name, @v, a::int4", "SELECT ?1, :2, $3, :name, @v, a::int4"},
        {"SELECT 1 -- alice's\n/* bob's */ FROM t", "SELECT ? FROM t"},
        {"SELECT 'cut short in a secr", "SELECT ?"},
        {"SELECT $$a'b$$, $x$ $$ $x$, E'a\\'b', 'c\\', d", "SELECT ?, ?, ?, ?, d"},
        {"SELECT \"a 1\" FROM \"t\" WHERE \"t\".x = \"u\".y",
         "SELECT \"a 1\" FROM \"t\" WHERE \"t\".x = \"u\".y"},
        {"UPDATE t SET name = \"alice\"", "UPDATE t SET name = ?"},
        {"INSERT INTO t (\"a\") VALUES (\"alice\", \"bob\")",
         "INSERT INTO t (\"a\") VALUES (?, ?)"},
        {"SELECT 'a\\'b', \"c\", `d 1`, 1--2 # note", "SELECT ?, ?, `d 1`, ?--?", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = sql_without_literals(cases[i].raw, cases[i].mysql);
        assert_string_equal(found, cases[i].expected);
    }
}

static void quantities_are_read_as_typed(void **state G_GNUC_UNUSED)
{
    int64_t value = 0;
    assert_true(parse_duration(" 1.5 S\r\n", 0, &value, NULL) && value == 1500000);
    assert_true(parse_duration("10ms", 0, &value, NULL) && value == 10000);
    assert_true(parse_duration("2h", 0, &value, NULL) && value == 7200000000);
    assert_true(parse_duration("250", 1000, &value, NULL) && value == 250000);
    assert_true(parse_size("2g", &value, NULL) && value == 2LL << 30);
    assert_true(parse_size("100 MiB", &value, NULL) && value == 100 << 20);
    static const char *const wrong[] = {"",    "5",     "-1s",  "s",   "1e3s",
                                        "nan", "0x10s", "1,5s", "1s2", "99999999999999999999d"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(parse_duration(wrong[i], 0, &value, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals_become_question_marks),
        cmocka_unit_test(quantities_are_read_as_typed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
