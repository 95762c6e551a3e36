// Looks the allocator up in libc itself, as ctypes and other foreign-function interfaces do.
#include <dlfcn.h>
#include <stdlib.h>

static void *(*libc_malloc)(size_t);
static void (*libc_free)(void *);

// A free that went unseen would leave one more block at the site.
#define PLANTED_BLOCK(bytes) (libc_free(malloc(50000)), libc_malloc(bytes))
#include "host.h"

int main(void)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    CHECK(libc != NULL);
    libc_malloc = dlsym(libc, "malloc");
    libc_free = dlsym(libc, "free");
    planted_leak();
    puts("ok");
    return 0;
}
