// fetch PORT [--fixed]: fetches a page that has moved, 50 times.
//
// The fault: it follows the redirect and drops the first response unread, so each call keeps one
// of the pool's 20 connections. The 20th call finds none left for its second request.
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/http_client.h"

enum { CALLS = 50, LEASE_TIMEOUT_MS = 3000 };

static bool fixed;

static const char *fetch(struct http_client *client, const char *path)
{
    struct http_response first, second;
    const char *failure = http_get(client, path, &first); // FAULT: never finished if redirected
    if (failure != NULL)
        return failure;
    if (first.status != 302) {
        http_finish(&first);
        return NULL;
    }

    if (fixed)
        http_finish(&first);
    failure = http_get(client, first.location, &second);
    if (failure == NULL)
        http_finish(&second);
    return failure;
}

int main(int argc, char **argv)
{
    fixed = argc == 3 && strcmp(argv[2], "--fixed") == 0;
    if (argc != 2 + fixed)
        errx(2, "usage: fetch PORT [--fixed]");

    struct http_client *client = http_client_new(atoi(argv[1]), 0, LEASE_TIMEOUT_MS, 0);
    for (int call = 1; call <= CALLS; call++) {
        const char *failure = fetch(client, "/moved");
        if (failure != NULL)
            errx(1, "call %d: %s", call, failure);
        usleep(60000);
    }
    http_client_free(client);
    printf("%d calls passed\n", CALLS);
    return 0;
}
