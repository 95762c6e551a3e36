// flags: -fno-builtin
// Every way for an allocation to fail or to be empty.
#include <errno.h>
#include <malloc.h>
#include <stdint.h>

#include "host.h"

static volatile size_t huge = SIZE_MAX / 2 + 1;

#define CHECK_REFUSED(call) CHECK((errno = 0, (call) == NULL) && errno == ENOMEM)

int main(void)
{
    CHECK_REFUSED(malloc(huge));
    CHECK_REFUSED(calloc(huge, 2));
    CHECK_REFUSED(memalign(64, huge));
    CHECK_REFUSED(reallocarray(NULL, huge, 4));
    void *volatile block = malloc(0);
    CHECK(block != NULL);
    CHECK_REFUSED(realloc(block, huge));
    CHECK_REFUSED(reallocarray(block, huge, 2));
    CHECK((block = reallocarray(block, 10, 10)) != NULL);
    CHECK(realloc(block, 0) == NULL);
    planted_leak();
    puts("ok");
    return 0;
}
