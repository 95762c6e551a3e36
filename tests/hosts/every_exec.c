// Replaces itself through each exec function in turn, the last from a second thread.
// The final image leaks.
#include <fcntl.h>
#include <pthread.h>

#include "host.h"

#define SELF "/proc/self/exe"

static void *exec_from_thread(void *arguments)
{
    execv(SELF, arguments);
    return NULL;
}

int main(int argc, char **argv)
{
    char next[] = {argc > 1 ? argv[1][0] + 1 : 'a', '\0'};
    char *arguments[] = {argv[0], next, NULL};
    pthread_t thread;
    churn(50);
    switch (next[0]) {
    case 'a':
        return execl(SELF, argv[0], next, (char *)NULL);
    case 'b':
        return execle(SELF, argv[0], next, (char *)NULL, environ);
    case 'c':
        return execlp(SELF, argv[0], next, (char *)NULL);
    case 'd':
        return execve(SELF, arguments, environ);
    case 'e':
        return execvp(SELF, arguments);
    case 'f':
        return execvpe(SELF, arguments, environ);
    case 'g':
        return fexecve(open(SELF, O_RDONLY | O_CLOEXEC), arguments, environ);
    case 'h':
        return execveat(AT_FDCWD, SELF, arguments, environ, 0);
    case 'i':
        CHECK(pthread_create(&thread, NULL, exec_from_thread, arguments) == 0);
        return pthread_join(thread, NULL) + 1;
    default:
        planted_leak();
        puts("ok");
        return 0;
    }
}
