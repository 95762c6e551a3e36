// Loads the plugin beside it as "$ORIGIN/name". Like a RUNPATH search, that works only while
// the loader sees this executable as the caller of dlopen. The plugin leaks.
#include <dlfcn.h>
#include <string.h>

#include "host.h"

#ifdef PLUGIN

void (*const plugin_leak)(void) = planted_leak;

#else

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    char path[512];
    snprintf(path, sizeof path, "$ORIGIN/%s", basename(argv[1]));
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin != NULL);
    void (*const *leak)(void) = dlsym(plugin, "plugin_leak");
    CHECK(leak != NULL);
    (*leak)();
    puts("ok");
    return 0;
}

#endif
