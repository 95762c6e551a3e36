// Forks by _Fork, by the raw system call and by clone, none of which runs atfork handlers. Each
// child frees the parent's blocks and makes a child of its own. The last of those leaks.
#include <sched.h>
#include <signal.h>

#include "host.h"
#include "processor.h"

static void *volatile inherited;

static int be_child(void *leak)
{
    free(inherited);
    churn(500);
    pid_t grandchild = _Fork();
    if (grandchild == 0 && leak)
        planted_leak();
    if (grandchild != 0)
        expect_success(grandchild);
    _exit(0);
}

int main(void)
{
    static char stack[1 << 16];
    inherited = malloc(1111);
    pid_t child = _Fork();
    if (child == 0)
        be_child(NULL);
    expect_success(child);
    child = raw_fork();
    if (child == 0)
        be_child(NULL);
    expect_success(child);
    expect_success(clone(be_child, stack + sizeof stack, SIGCHLD, stack));
    free(inherited);
    puts("ok");
    return 0;
}
