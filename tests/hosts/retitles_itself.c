// Finds the auxiliary vector past its environment, then sets its title as util-linux does: over
// everything from its first argument to the end of its last variable.
#include <elf.h>
#include <string.h>

#include "host.h"

int main(int argc, char **argv, char **envp)
{
    (void)argc;
    size_t count = 0;
    while (envp[count])
        count++;
    const Elf64_auxv_t *entry = (const void *)(envp + count + 1);
    for (; entry->a_type != AT_PAGESZ; entry++)
        CHECK(entry->a_type != AT_NULL);

    char *end = strchr(envp[count - 1], '\0');
    memset(argv[0], 0, (size_t)(end - argv[0]));
    planted_leak();
    puts("ok");
    return 0;
}
