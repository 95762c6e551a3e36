// A service that leaks heap, statements and sockets to a loopback port of its own, until killed.
// With "gorge" it takes memory as fast as it can, once it has read a line.
// flags: -lsqlite3
#include <arpa/inet.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SOCKETS = 3, GORGE_BYTES = 1 << 20 };

static void *volatile last_block;

__attribute__((noinline)) static void leak_block(size_t bytes)
{
    last_block = memset(malloc(bytes), 1, bytes);
}

__attribute__((noinline)) static void leak_statement(sqlite3 *database)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database, "SELECT 1 AS secret_column", -1, &statement, NULL) != 0)
        abort();
}

static int connect_to_self(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, name, sizeof address) || listen(listener, SOCKETS) ||
        getsockname(listener, name, &(socklen_t){sizeof address}))
        return 0;
    for (int i = 0; i < SOCKETS; i++)
        if (connect(socket(AF_INET, SOCK_STREAM, 0), name, sizeof address))
            return 0;
    return ntohs(address.sin_port);
}

int main(int count, char **arguments)
{
    sqlite3 *database = NULL;
    sqlite3_open(":memory:", &database);
    printf("pid %d port %d\n", getpid(), connect_to_self());
    fflush(stdout);
    if (count > 1 && strcmp(arguments[1], "gorge") == 0 && getchar())
        for (int blocks = 1; blocks <= 500; blocks++) {
            leak_block(GORGE_BYTES);
            dprintf(STDOUT_FILENO, "%d\n", blocks);
        }
    for (;;) {
        leak_block(1000);
        leak_statement(database);
        usleep(2000);
    }
}
