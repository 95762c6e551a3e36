// Leaks that pause, slow down, or hide in workers, each in a scene of its own. All stay reachable
// or are handles, so no scan gives them away. A step is meant to last one tick.
// flags: -lsqlite3
#include "host.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { STEP_US = 20000, BLOCK_BYTES = 2000, REQUEST_BLOCKS = 100 };

static void *volatile kept;

static void serve(int steps)
{
    for (; steps > 0; steps--, usleep(STEP_US))
        for (int i = 0; i < REQUEST_BLOCKS; i++) {
            void *volatile block = malloc(64);
            free(block);
        }
}

__attribute__((noinline)) static void culprit_block(int count)
{
    for (; count > 0; count--) {
        void **block = malloc(BLOCK_BYTES);
        if (!block)
            return;
        *block = kept;
        kept = block;
    }
}

__attribute__((noinline)) static void culprit_file(int count)
{
    for (; count > 0; count--)
        kept = (char *)kept + (open("/dev/null", O_RDONLY) < -1);
}

__attribute__((noinline)) static void culprit_socket(const struct sockaddr_in *closed)
{
    CHECK(connect(socket(AF_INET, SOCK_STREAM, 0), (const void *)closed, sizeof *closed) != 0);
}

__attribute__((noinline)) static void culprit_statement(sqlite3 *connection)
{
    static sqlite3_stmt *statement;
    CHECK(sqlite3_prepare_v2(connection, "SELECT 1", -1, &statement, NULL) == SQLITE_OK);
}

__attribute__((noinline)) static void reserve(size_t bytes)
{
    CHECK(mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void reload(void (*culprit)(int count), int count)
{
    static const int gaps[] = {4, 21, 6, 5, 30, 7, 12, 40};
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++) {
        culprit(count);
        serve(gaps[i]);
    }
}

static void reloads_of_heap(void)
{
    reload(culprit_block, 20);
}

static void reloads_of_files(void)
{
    reload(culprit_file, 3);
}

static void load_that_ends(void)
{
    for (int step = 0; step < 50; step++, serve(1))
        culprit_block(2);
    usleep(80 * STEP_US);
}

static void outages(void)
{
    struct sockaddr_in closed = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int unheard = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(unheard, (void *)&closed, sizeof closed) == 0);
    CHECK(getsockname(unheard, (void *)&closed, &(socklen_t){sizeof closed}) == 0);
    CHECK(listen(socket(AF_INET, SOCK_STREAM, 0), 1) == 0);
    for (int outage = 0; outage < 2; outage++, serve(50))
        for (int step = 0; step < 10; step++, serve(1))
            culprit_socket(&closed);
}

static void slowing_indexer(void)
{
    sqlite3 *connection = NULL;
    CHECK(sqlite3_open(":memory:", &connection) == SQLITE_OK);
    for (int step = 0; step < 100; step++, usleep(STEP_US))
        for (int row = 0; row < 400 / (10 + step); row++)
            culprit_statement(connection);
    kept = connection;
}

static void cap_that_is_reached(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    for (int step = 0; step < 100; step++, serve(1))
        culprit_file(6);
}

static void address_space_that_runs_out(void)
{
    enum { ROOM = 24 << 20, STEP_BYTES = 2 << 20 };
    char sizes[64] = "";
    CHECK(read(open("/proc/self/statm", O_RDONLY), sizes, sizeof sizes - 1) > 0);
    rlim_t limit = strtoul(sizes, NULL, 10) * getpagesize() + ROOM;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
    for (int step = 0; step < 100; step++, serve(1))
        culprit_block(STEP_BYTES / BLOCK_BYTES);
}

static void recycled_workers(void)
{
    for (int worker = 0; worker < 5; worker++) {
        if (fork() == 0) {
            for (int step = 0; step < 18; step++, serve(1))
                culprit_block(10);
            _exit(0);
        }
        CHECK(wait(NULL) > 0);
    }
}

static void pool_that_fills(void)
{
    for (int step = 0; step < 40; step++, serve(1))
        culprit_block(2);
    serve(60);
}

static void address_space(void)
{
    for (int step = 0; step < 80; step++, serve(1))
        reserve(1 << 20);
}

int main(int count, char **arguments)
{
#define SCENE(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        SCENE(reloads_of_heap),  SCENE(reloads_of_files),
        SCENE(load_that_ends),   SCENE(outages),
        SCENE(slowing_indexer),  SCENE(cap_that_is_reached),
        SCENE(recycled_workers), SCENE(pool_that_fills),
        SCENE(address_space),    SCENE(address_space_that_runs_out),
    };
    for (size_t i = 0; count == 2 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(arguments[1], scenes[i].name) == 0)
            scenes[i].play();
    raise(SIGTERM);
}
