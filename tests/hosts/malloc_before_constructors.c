// Allocates, frees and leaks from .preinit_array, before any library's constructor has run.
// main later resizes and frees blocks that date from then.
#include <string.h>

#include "host.h"

static char *volatile text, *volatile zeroed;
static void *aligned;

static void very_early(void)
{
    free(text); // still NULL
    zeroed = calloc(1, 200000);
    text = strdup("early");
    CHECK(zeroed != NULL && text != NULL);
    CHECK(posix_memalign(&aligned, 256, 100) == 0);
    planted_leak();
    CHECK((size_t)aligned % 256 == 0);
}
__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = very_early;

int main(void)
{
    text = realloc(text, 50000);
    CHECK(text != NULL && strcmp(text, "early") == 0);
    for (int i = 0; i < 200000; i++)
        CHECK(zeroed[i] == 0);
    free(text);
    free(zeroed);
    free(aligned);
    puts("ok");
    return 0;
}
