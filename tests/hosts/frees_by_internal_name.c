// Defines free on top of libc's internal name for it, which must not make blocks look leaked.
// It keeps a dlerror pending all the while.
#include <dlfcn.h>

#include "host.h"

void *__libc_malloc(size_t bytes);
void __libc_free(void *block);

__attribute__((noinline)) void free(void *block)
{
    __libc_free(block);
}

int main(void)
{
    CHECK(dlsym(RTLD_DEFAULT, "no such function") == NULL);
    churn(1000);
    free(__libc_malloc(100));
    planted_leak();
    CHECK(dlerror() != NULL);
    puts("ok");
    return 0;
}
