// Where HotSpot enters once `tenure attach` has had it load this library. The agent itself must not
// export this name: when preloaded, it would take other agents' calls to their own function.
#include <dlfcn.h>
#include <jvmti.h>
#include <stdio.h>
#include <string.h>

enum { OPTIONS_BYTES = 1024 };

// The first line of `options` is the agent's path, and each of the others is a setting.
// NOLINTNEXTLINE(readability-non-const-parameter): jvmti.h declares it.
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    char text[OPTIONS_BYTES + 1];
    char *lines[OPTIONS_BYTES + 2] = {0};
    char *rest = text;
    snprintf(text, sizeof text, "%s", options ? options : "");
    for (char **line = lines; rest; line++)
        *line = strsep(&rest, "\n");
    void *agent = dlopen(lines[0], RTLD_NOW);
    int (*attach)(void *, void *, char **) = agent ? dlsym(agent, "tenure_attach_in_jvm") : NULL;
    return attach ? attach(vm, agent, lines + 1) : 1;
}
