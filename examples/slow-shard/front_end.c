// front_end PORT PORT PORT [--fixed]: a search front end whose 32 threads ask three shards each.
//
// The fault: it waits for a shard for ever. One slow shard takes all 20 connections of its pool,
// and the other threads queue behind them. Nothing leaks. The fix is a deadline and a partial
// result.
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/http_client.h"

enum { SHARDS = 3, THREADS = 32, DEADLINE_MS = 50, QUERY_EVERY_US = 500000 };

static struct http_client *shards[SHARDS];
static atomic_int answered, partial;

static bool ask_shard(struct http_client *shard)
{
    struct http_response response;
    if (http_get(shard, "/search?q=tenure", &response) != NULL) // FAULT: may wait for ever
        return false;
    http_finish(&response);
    return true;
}

static void *serve_queries(void *unused)
{
    for (;;) {
        int replies = 0;
        for (int shard = 0; shard < SHARDS; shard++)
            replies += ask_shard(shards[shard]);
        answered++;
        partial += replies < SHARDS;
        usleep(QUERY_EVERY_US);
    }
    return unused;
}

int main(int argc, char **argv)
{
    bool fixed = argc == SHARDS + 2 && strcmp(argv[SHARDS + 1], "--fixed") == 0;
    if (argc != SHARDS + 1 + fixed)
        errx(2, "usage: front_end PORT PORT PORT [--fixed]");

    int timeout_ms = fixed ? DEADLINE_MS : 0;
    for (int shard = 0; shard < SHARDS; shard++)
        shards[shard] =
            http_client_new(atoi(argv[shard + 1]), HTTP_MAX_CONNECTIONS, timeout_ms, timeout_ms);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, serve_queries, NULL) != 0)
            errx(1, "cannot start a thread");
        usleep(QUERY_EVERY_US / THREADS);
    }
    for (;;) {
        sleep(1);
        warnx("%d queries answered, %d of them partly", answered, partial);
    }
}
