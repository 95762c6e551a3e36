// Has a __gmon_start__ of its own. Its plugin is bound past the hooks, unless the agent notices it.
// flags: -pg
#include <dlfcn.h>

#include "host.h"

#ifdef PLUGIN
int plugin_main(void)
{
    planted_leak();
    return 1;
}
#else
int main(int count, char **arguments)
{
    CHECK(count == 2);
    int (*plugin_main)(void) = dlsym(dlopen(arguments[1], RTLD_NOW | RTLD_DEEPBIND), "plugin_main");
    CHECK(plugin_main && plugin_main());
    puts("ok");
    return 0;
}
#endif
