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
        enum ledger_label_format dialect;
    } cases[] = {
        {"SELECT a1 FROM t2 WHERE id = 42", "SELECT a1 FROM t2 WHERE id = ?"},
        {"  select\r\n\t'it''s', x'AB', 1.5e-3, .5, 0xFF; ", "select ?, ?, ?, ?, ?;"},
        {"SELECT ?1, :2, $3, :name, @v", "SELECT ?1, :2, $3, :name, @v", LABEL_SQL_SQLITE},
        {"SELECT $3, a::int4, b[1:55]", "SELECT $3, a::int4, b[?:?]", LABEL_SQL_POSTGRESQL},
        {"SELECT 1 -- alice's\n/* bob's */ FROM t", "SELECT ? FROM t"},
        {"SELECT $$a'b$$, $x$ $$ $x$, E'a\\'b', 'c\\d', d", "SELECT ?, ?, ?, ?, d",
         LABEL_SQL_POSTGRESQL},
        {"/* a /* b */ c's */ SELECT \"a\"", "SELECT \"a\"", LABEL_SQL_POSTGRESQL},
        {"SELECT \"c\", `d 1`, 1--2 # note", "SELECT ?, `d 1`, ?--?", LABEL_SQL_MYSQL},
        {"SELECT 'c:\\', [a b] FROM t", "SELECT ?, [a b] FROM t", LABEL_SQL_SQLITE},
        // Double quotes are kept where no string can stand.
        {"SELECT \"a\" AS \"b\" FROM \"t\" WHERE \"t\".x = \"u\".\"y\"",
         "SELECT ? AS \"b\" FROM \"t\" WHERE \"t\".x = \"u\".\"y\""},
        {"UPDATE \"t\" SET \"a\" = \"alice\", \"b\" = 1 WHERE \"bob\" = c",
         "UPDATE \"t\" SET \"a\" = ?, \"b\" = ? WHERE ? = c"},
        {"INSERT INTO t (\"a\") VALUES (\"alice\", \"bob\")",
         "INSERT INTO t (\"a\") VALUES (?, ?)"},
        {"SELECT trim(a FROM \"b\"), c IS DISTINCT FROM \"d\"",
         "SELECT trim(a FROM ?), c IS DISTINCT FROM ?"},
        {"VACUUM INTO \"file:a?key=b\"", "VACUUM INTO ?", LABEL_SQL_SQLITE},
        // Values without quotes.
        {"ATTACH a AS b KEY secret", "ATTACH ?", LABEL_SQL_SQLITE},
        {"SELECT 1; SET app.token TO secret", "SELECT ?; SET app.token TO ?"},
        {"CREATE USER a IDENTIFIED BY secret", "CREATE USER a IDENTIFIED ?"},
        // The rest goes wherever there are two readings.
        {"SELECT 'cut short in a secr", "SELECT ?"},
        {"SELECT a, 'users' secret'", "SELECT a, ?"},
        {"SELECT 'it's secret', a", "SELECT ?"},
        {"SELECT a AS [owner's], 'secret'", "SELECT a AS ?"},
        {"SELECT q'[it' secret ']', a", "SELECT ?"},
        {"SELECT /* a /* b */ secret */ a", "SELECT ?"},
        {"SELECT a -- b\r, 'c\nsecret'", "SELECT a ?"},
        {"SELECT $$ secret $$, a", "SELECT ?"},
        {"SELECT 'c:\\', ' secret '", "SELECT ?", LABEL_SQL_MYSQL},
        {"SELECT 'c:\\', ' secret '", "SELECT ?", LABEL_SQL_POSTGRESQL},
        {"SELECT '\x95\\\\', secret '", "SELECT ?", LABEL_SQL_MYSQL},
        {"SELECT /*! ' */ secret ' */", "SELECT ?", LABEL_SQL_MYSQL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = sql_without_literals(cases[i].raw, cases[i].dialect ?: LABEL_SQL);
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
