// capped_pool SCENE: an HTTP-like client and its peers in one process. It plays a scene, says
// "ready", and exits at the end of its input.
// flags: -lsqlite3
#include "host.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#define OWN_FRAME __attribute__((noinline))

enum { CAP = 12 };
static const volatile int cap = CAP; // An unrolled loop would give each call a stack of its own.

struct connection {
    int client;
    int server;
};

struct pool {
    struct connection connections[CAP];
    bool answers;
};

static OWN_FRAME void fill(struct pool *pool, int family)
{
    struct sockaddr_storage address = {.ss_family = (sa_family_t)family};
    socklen_t bytes = family == AF_UNIX ? sizeof(sa_family_t) : sizeof(struct sockaddr_in);
    if (family == AF_INET)
        ((struct sockaddr_in *)&address)->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int listener = socket(family, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, bytes) == 0 && listen(listener, CAP) == 0);
    bytes = sizeof address;
    CHECK(getsockname(listener, (void *)&address, &bytes) == 0);
    for (int i = 0; i < cap; i++) {
        pool->connections[i].client = socket(family, SOCK_STREAM, 0);
        CHECK(connect(pool->connections[i].client, (void *)&address, bytes) == 0);
        pool->connections[i].server = accept(listener, NULL, NULL);
    }
}

static OWN_FRAME void client_send(int client)
{
    CHECK(send(client, "?", 1, 0) == 1);
}

static OWN_FRAME void client_get(const struct pool *pool, int lease)
{
    char request = 0;
    client_send(pool->connections[lease].client);
    CHECK(read(pool->connections[lease].server, &request, 1) == 1);
    CHECK(!pool->answers || write(pool->connections[lease].server, "reply", 5) == 5);
}

static OWN_FRAME void client_finish(const struct pool *pool, int lease)
{
    char reply[5];
    CHECK(read(pool->connections[lease].client, reply, sizeof reply) == sizeof reply);
}

static OWN_FRAME void innocent(const struct pool *pool, int lease)
{
    client_get(pool, lease);
    client_finish(pool, lease);
}

static OWN_FRAME void culprit(const struct pool *pool, int lease)
{
    client_get(pool, lease);
    __asm__ volatile("");
}

static void *fan_out(void *pools)
{
    static _Atomic int next_lease;
    const struct pool *shards = pools;
    int lease = next_lease++;
    client_get(&shards[0], lease);
    client_get(&shards[1], lease);
    client_finish(&shards[1], lease);
    client_finish(&shards[0], lease);
    return NULL;
}

// At almost any moment, each connection has a reply waiting.
static void *keep_busy(void *pool)
{
    for (int i = 0; i < cap; i++)
        client_get(pool, i);
    for (;; usleep(2000)) {
        for (int i = 0; i < cap; i++) {
            client_finish(pool, i);
            client_get(pool, i);
        }
    }
    return NULL;
}

static OWN_FRAME void leave_open(void)
{
    static sqlite3 *database;
    sqlite3_stmt *statement = NULL;
    CHECK(sqlite3_open(":memory:", &database) == SQLITE_OK);
    for (int i = 0; i < 10 * cap; i++)
        CHECK(sqlite3_prepare_v2(database, "SELECT 1", -1, &statement, NULL) == SQLITE_OK);
    CHECK(syscall(SYS_openat, AT_FDCWD, "/dev/zero", 0) >= 0);
}

static OWN_FRAME void lose_connection(void)
{
    static sqlite3 *database;
    CHECK(sqlite3_open("capped_pool.sqlite", &database) == SQLITE_OK);
}

int main(int argc, char **argv)
{
    static struct pool pools[] = {{.answers = true}, {.answers = false}};
    pthread_t thread = 0;
    CHECK(argc == 2);
    if (strcmp(argv[1], "drop") == 0) {
        fill(pools, AF_INET);
        for (int i = 0; i < cap; i++) {
            innocent(pools, i);
            culprit(pools, i);
        }
    } else if (strcmp(argv[1], "fan-out") == 0) {
        fill(&pools[0], AF_INET);
        fill(&pools[1], AF_INET);
        for (int i = 0; i < cap; i++)
            CHECK(pthread_create(&thread, NULL, fan_out, pools) == 0);
    } else if (strcmp(argv[1], "busy") == 0) {
        fill(pools, AF_UNIX);
        CHECK(pthread_create(&thread, NULL, keep_busy, pools) == 0);
    } else if (strcmp(argv[1], "statements") == 0) {
        leave_open();
    } else {
        for (int i = 0; i < cap; i++)
            lose_connection();
    }
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    char input = 0;
    return read(STDIN_FILENO, &input, 1) != 0;
}
