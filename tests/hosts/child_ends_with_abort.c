// A forked worker leaks and aborts straight away. The parent checks that SIGABRT killed it.
#include <signal.h>
#include <sys/resource.h>

#include "host.h"

int main(void)
{
    struct rlimit no_core = {0, 0};
    CHECK(setrlimit(RLIMIT_CORE, &no_core) == 0);
    pid_t worker = fork();
    CHECK(worker >= 0);
    if (worker == 0) {
        planted_leak();
        abort();
    }
    int status;
    CHECK(waitpid(worker, &status, 0) == worker);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    puts("ok");
    return 0;
}
