// request_loop REQUESTS [daemon]: serves a request every 4 ms. Each leaks a block of 1,000 bytes,
// and every fourth a socket. With "daemon" it first waits for a line, and then detaches.
// REBUILT gives the next release: lines moved, a caller renamed, sockets closed, and a table added.
// SOUND leaks nothing.
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define APART __attribute__((noipa))

#ifdef REBUILT
#line 500
#define serve serve_forever
#endif

// Everything stays reachable, so that a scan at exit leaves the verdicts to history.
static void *volatile table;
static void *volatile requests_kept;

APART static void load_table(void)
{
    table = malloc(1 << 20);
}

APART static void copy_request(void)
{
    void **volatile request = malloc(1000);
#ifdef SOUND
    free((void *)request);
#else
    *request = requests_kept;
    requests_kept = (void *)request;
#endif
}

APART static void call_backend(void)
{
    volatile int backend = socket(AF_UNIX, SOCK_STREAM, 0);
#if defined REBUILT || defined SOUND
    close(backend);
#endif
    (void)backend;
}

APART static void handle(long request)
{
    copy_request();
    if (request % 4 == 0)
        call_backend();
    usleep(4000);
}

APART static void serve(long requests)
{
    for (long request = 0; request < requests; request++)
        handle(request);
}

#ifdef REBUILT
static void *volatile synonyms;

APART static void load_synonyms(void)
{
    synonyms = malloc(5000);
}
#endif

int main(int argc, char **argv)
{
    load_table();
#ifdef REBUILT
    load_synonyms();
#endif
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    char line = 0;
    if (argc > 2 && (read(STDIN_FILENO, &line, 1) < 0 || daemon(1, 0) < 0))
        return 1;
    serve(strtol(argv[1], NULL, 10));
    return 0;
}
