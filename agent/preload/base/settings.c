// Avoids getenv and setenv, which shells replace with their own.
#include "preload/base/settings.h"

#include "preload/base/memory.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

// Points to argc, which argv and then the environment follow.
extern void *__libc_stack_end;

char **settings_arguments(void)
{
    return (char **)__libc_stack_end + 1;
}

static char **substitute;

static char **first_environment(void)
{
    return settings_arguments() + *(long *)__libc_stack_end + 1;
}

void settings_substitute(char **environment)
{
    substitute = environment;
}

char **settings_environment(void)
{
    if (substitute)
        return substitute;
    return environ ? environ : first_environment();
}

const char *settings_find(char *const environment[], const char *name)
{
    size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

size_t settings_count(char *const environment[])
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

// Programs that retitle themselves overwrite all up to the end of the last variable, so that one
// stays last.
char **settings_extend(char **extended, char *const environment[], char *assignment)
{
    size_t name_bytes = strcspn(assignment, "=") + 1;
    size_t count = 0;
    for (; environment && *environment; environment++)
        if (strncmp(*environment, assignment, name_bytes) != 0)
            extended[count++] = *environment;
    extended[count] = assignment;
    if (count > 0) {
        extended[count] = extended[count - 1];
        extended[count - 1] = assignment;
    }
    extended[count + 1] = NULL;
    return extended + count + 2;
}

// Some programs look for the auxiliary vector just past their environment, so it is copied there.
void settings_export(char *assignment)
{
    static const Elf64_auxv_t none = {AT_NULL};
    size_t count = settings_count(environ);
    const Elf64_auxv_t *vector =
        environ == first_environment() ? (const void *)(environ + count + 1) : &none;
    size_t vector_bytes = sizeof *vector;
    for (const Elf64_auxv_t *entry = vector; entry->a_type != AT_NULL; entry++)
        vector_bytes += sizeof *entry;
    char **extended = memory_take_inherited((count + 2) * sizeof *extended + vector_bytes);
    if (!extended)
        return;
    memcpy(settings_extend(extended, environ, assignment), vector, vector_bytes);
    environ = extended;
}
