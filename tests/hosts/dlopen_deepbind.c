// Loads its plugin with RTLD_DEEPBIND, so the plugin calls the C library's allocator directly,
// and passes blocks in both directions to be resized and freed. The executable then leaks.
#include <dlfcn.h>
#include <string.h>

#include "host.h"

#ifdef PLUGIN

char *plugin_replace(char *text)
{
    text = realloc(text, 300);
    CHECK(text != NULL && strcmp(text, "request") == 0);
    free(text);
    char *reply = malloc(40);
    CHECK(reply != NULL);
    return strcpy(reply, "reply");
}

#else

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plugin != NULL);
    char *(*replace)(char *) = (char *(*)(char *))dlsym(plugin, "plugin_replace");
    CHECK(replace != NULL);

    for (int i = 0; i < 100; i++) {
        char *request = strdup("request");
        CHECK(request != NULL);
        char *reply = replace(request);
        CHECK(strcmp(reply, "reply") == 0);
        free(reply);
    }
    CHECK(dlclose(plugin) == 0);
    planted_leak();
    puts("ok");
    return 0;
}

#endif
