// One replica of a search shard. It answers queries of its own making, and caches the results.
//
// usage: replica [--highlight] [--fixed]
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CACHE_SLOTS = 64, RESULT_BYTES = 2048, SNIPPET_BYTES = 1024, QUERY_INTERVAL_US = 2000 };

static char *cache[CACHE_SLOTS];
static bool fixed;

static char *checked(char *block)
{
    if (!block)
        abort();
    return block;
}

// Writes the matching passage into the result, with the term marked.
__attribute__((noinline)) static void highlight(char *result, unsigned query)
{
    char *snippet = checked(malloc(SNIPPET_BYTES)); // FAULT: never freed
    snprintf(snippet, SNIPPET_BYTES, "... <b>term%u</b> ...", query);
    snprintf(result + strlen(result), SNIPPET_BYTES, " %s", snippet);
    if (fixed)
        free(snippet);
} // NOLINT(clang-analyzer-unix.Malloc): the leak is the example.

__attribute__((noinline)) static void answer_query(unsigned query, bool highlighting)
{
    char *result = checked(malloc(RESULT_BYTES));
    snprintf(result, RESULT_BYTES, "query %u: 3 hits", query);
    if (highlighting)
        highlight(result, query);
    free(cache[query % CACHE_SLOTS]);
    cache[query % CACHE_SLOTS] = result;
}

int main(int count, char **arguments)
{
    bool highlighting = false;
    for (int i = 1; i < count; i++) {
        highlighting |= strcmp(arguments[i], "--highlight") == 0;
        fixed |= strcmp(arguments[i], "--fixed") == 0;
    }
    for (unsigned query = 0;; query++) {
        answer_query(query, highlighting);
        usleep(QUERY_INTERVAL_US);
    }
}
