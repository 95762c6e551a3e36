// links: agent/runtimes/jvm/library/labels.c
#include "runtimes/jvm/library/labels.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define EXPECT(function, text, label) assert_string_equal(function((char[]){text}), label)

static void urls_lose_their_passwords(void **state)
{
    (void)state;
    EXPECT(labels_of_url, "jdbc:sqlite:/srv/books.db", "jdbc:sqlite:/srv/books.db");
    EXPECT(labels_of_url, "jdbc:mysql://db:3306/a?password=secret", "jdbc:mysql://db:3306/a");
    EXPECT(labels_of_url, "jdbc:mysql://me:secret@db/a?b=c", "jdbc:mysql://db/a");
    EXPECT(labels_of_url, "jdbc:mysql://me:se@cret@db/a", "jdbc:mysql://db/a");
    EXPECT(labels_of_url, "jdbc:mysql://me:sec?ret@db/a", "jdbc:mysql://");
    EXPECT(labels_of_url, "jdbc:mysql://db/a?password=sec@ret", "jdbc:mysql://");
    EXPECT(labels_of_url, "jdbc:mysql://(host=db,password=secret)/a", "jdbc:mysql://");
    EXPECT(labels_of_url, "jdbc:sqlserver://db;password=secret", "jdbc:sqlserver://db");
    EXPECT(labels_of_url, "jdbc:oracle:thin:me/secret@db:1521:a", "jdbc:oracle:db:1521:a");
    EXPECT(labels_of_url, "jdbc:db2://db/a:password=secret;", "jdbc:db2://db/a:password");
    EXPECT(labels_of_url, "jdbc:oracle:oci:me/secret", "jdbc:oracle:");
    EXPECT(labels_of_url, "jdbc:acme://db/a#secret", "jdbc:acme://db/a");
    EXPECT(labels_of_url, "jdbc:acme://db/a secret", "jdbc:acme://db/a");
    EXPECT(labels_of_url, "me:secret:db", "");
    EXPECT(labels_of_url, "secret", "");
}

static void routes_give_their_last_host(void **state)
{
    (void)state;
    EXPECT(labels_of_route, "{}->http://solr:8983", "solr:8983");
    EXPECT(labels_of_route, "{tls}->http://proxy:3128->https://[::1]:443", "[::1]:443");
    EXPECT(labels_of_route, "HostConfiguration[host=http://solr:8983]", "solr:8983");
    EXPECT(labels_of_route, "HostConfiguration[host=http://solr, proxyHost=http://proxy]", "solr");
    EXPECT(labels_of_route, "", "");
}

static void surrogates_are_joined(void **state)
{
    (void)state;
    char text[] = "h\u00e9 \ud55c \xed\xa0\xbd\xed\xb8\x80! \xed\xa0\xbd";
    labels_to_utf8(text);
    assert_string_equal(text, "h\u00e9 \ud55c \U0001f600! \xed\xa0\xbd");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_lose_their_passwords),
        cmocka_unit_test(routes_give_their_last_host),
        cmocka_unit_test(surrogates_are_joined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
