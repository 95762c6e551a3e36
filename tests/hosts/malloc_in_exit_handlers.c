// Allocates in an atexit handler and in the executable's destructor, then leaks in the
// destructor of a plugin that is still loaded at exit, which runs later than both.
#include <dlfcn.h>

#include "host.h"

#ifdef PLUGIN

int handlers_run;

__attribute__((destructor)) static void plugin_destructor(void)
{
    churn(100);
    CHECK(handlers_run == 2);
    planted_leak();
    puts("ok");
}

#else

static int *handlers_run;
static void *volatile released_at_exit;

static void exit_handler(void)
{
    churn(100);
    ++*handlers_run;
}

__attribute__((destructor)) static void executable_destructor(void)
{
    churn(100);
    free(released_at_exit);
    ++*handlers_run;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    void *plugin = dlopen(argv[1], RTLD_NOW);
    CHECK(plugin != NULL);
    handlers_run = dlsym(plugin, "handlers_run");
    released_at_exit = malloc(5000);
    CHECK(handlers_run != NULL && released_at_exit != NULL);
    CHECK(atexit(exit_handler) == 0);
    return 0;
}

#endif
