// Alternates its plugin with a small system library so that both occupy the same addresses.
// The plugin leaks on its last load; at exit it is gone and the other library is in its place.
#include <dlfcn.h>
#include <limits.h>
#include <link.h>

#include "host.h"

#ifdef PLUGIN

int plugin_run(int leak)
{
    static int calls;
    churn(50);
    if (leak)
        planted_leak();
    return ++calls;
}

#else

int main(int argc, char **argv)
{
    CHECK(argc == 2);

    // Reloading by full path keeps the loader's search cache from being mapped into the gap.
    char other_path[PATH_MAX];
    struct link_map *map;
    void *other = dlopen("libutil.so.1", RTLD_NOW);
    CHECK(other != NULL && dlinfo(other, RTLD_DI_LINKMAP, &map) == 0);
    snprintf(other_path, sizeof other_path, "%s", map->l_name);

    for (int round = 1; round <= 10; round++) {
        CHECK(dlclose(other) == 0);

        void *plugin = dlopen(argv[1], RTLD_NOW);
        CHECK(plugin != NULL);
        int (*run)(int) = (int (*)(int))dlsym(plugin, "plugin_run");
        CHECK(run != NULL);
        CHECK(run(round == 10) == 1); // fresh statics prove that the previous copy was unloaded
        CHECK(dlclose(plugin) == 0);

        other = dlopen(other_path, RTLD_NOW);
        CHECK(other != NULL);
    }
    CHECK(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == NULL);
    puts("ok");
    return 0;
}

#endif
