// A library whose ifunc resolver makes a hooked call before the loader has relocated the agent.
// The program's argument says which call comes first.
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "host.h"

int use_resolved(void);

#ifdef LIBRARY
extern char **__libc_stack_end;

static bool first_call_works(char choice)
{
    void *volatile block = NULL;
    char name[16];
    switch (choice) {
    case 'a':
        return (block = malloc(10)) != NULL;
    case 'b':
        return (block = realloc(block, 10)) != NULL;
    case 'c':
        return open("/dev/null", O_RDONLY) >= 0;
    case 'd':
        return close(1000) == -1 && errno == EBADF;
    case 'e':
        return write(STDOUT_FILENO, "", 0) == 0;
    case 'f':
        return mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
    case 'g':
        return syscall(SYS_getpid) == getpid();
    case 'h':
        return closedir(opendir("/")) == 0;
    case 'i':
        return prctl(PR_GET_NAME, name) == 0;
    case 'j':
        return accept(-1, NULL, NULL) == -1;
    case 'k':
        return execl("/no/such/file", "file", NULL) == -1 && errno == ENOENT;
    default:
        return wait(NULL) == -1;
    }
}

static int answer(void)
{
    return 42;
}

__attribute__((used)) static __typeof__(&answer) resolve(void)
{
    // The count of arguments comes first.
    CHECK(first_call_works(*__libc_stack_end[(long)__libc_stack_end[0]]));
    churn(3);
    return answer;
}

static int resolved(void) __attribute__((ifunc("resolve")));

int use_resolved(void)
{
    return resolved();
}
#else
int main(void)
{
    CHECK(use_resolved() == 42);
    planted_leak();
    puts("ok");
    return 0;
}
#endif
