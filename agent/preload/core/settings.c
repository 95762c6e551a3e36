// Avoids getenv and setenv, which shells replace with their own.
#include "preload/core/settings.h"

#include "preload/core/memory.h"

#include <string.h>
#include <unistd.h>

// Points to argc, which argv and then the environment follow.
extern void *__libc_stack_end;

char **settings_arguments(void)
{
    return (char **)__libc_stack_end + 1;
}

char **settings_environment(void)
{
    return environ ? environ : settings_arguments() + *(long *)__libc_stack_end + 1;
}

const char *settings_find(char *const environment[], const char *name)
{
    size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

void settings_export(char *assignment)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **extended = memory_take_inherited((count + 2) * sizeof *extended);
    if (!extended)
        return;
    size_t name_bytes = strcspn(assignment, "=") + 1;
    char **next = extended;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], assignment, name_bytes) != 0)
            *next++ = environ[i];
    *next = assignment;
    environ = extended;
}
