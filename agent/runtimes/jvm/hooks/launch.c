// Attaches libtenure-jvm.so to a JVM that has just started, or has been attached to. No option is
// added: the program could see one and pass it on, and a JVM that is to archive its classes refuses
// to start with an agent.
#include "preload/base/process.h"
#include "preload/life/attach.h"
#include "runtimes/jvm/hooks/hotspot.h"
#include "runtimes/jvm/hooks/java.h"
#include "runtimes/jvm/hooks/last_words.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define WARN(...) agent_services.warn((const char *const[]){__VA_ARGS__, NULL})
#define UNSEEN "Java stacks, objects and JDBC calls are not seen, because "

struct library java_virtual_machine = {"the JVM", "JNI_CreateJavaVM", "JVM_StartThread"};

struct image java_libc;
struct image java_loader;

static void find_system(void)
{
    image_open(image_of_libc(), &java_libc);
    for (const struct link_map *map = image_of_program(); map; map = map->l_next)
        if (map->l_addr == _r_debug.r_ldbase)
            image_open(map, &java_loader);
}

static java_attacher *load_attacher(void)
{
    const char *agent = image_of_agent()->l_name;
    const char *slash = strrchr(agent, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s" JAVA_LIBRARY_FILE, slash ? (int)(slash + 1 - agent) : 0,
             agent);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *entry = library ? dlsym(library, JAVA_LIBRARY_ENTRY) : NULL;
    if (!entry)
        WARN(UNSEEN "tenure's Java library cannot be loaded (", dlerror(),
             "): build tenure where a JDK is installed");
    return (java_attacher *)entry;
}

static void attach(void *vm)
{
    static struct hotspot_facts hotspot;
    void *library = dlopen(java_virtual_machine.image.map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library || !hotspot_examine(library, &hotspot)) {
        dlerror();
        WARN(UNSEEN "this JVM is not HotSpot");
        return;
    }
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        agent_services.shared(RUNTIME_JVM)->figures[i] = hotspot.figures[i];
    runtime_start(&java_runtime, hotspot.max_heap_bytes, hotspot.counters);
    last_words_listen(&java_virtual_machine.image);
    find_system();
    java_attacher *attacher = load_attacher();
    if (attacher)
        java_read_stack = attacher(vm, &agent_services, &hotspot);
}

LIBRARY_HOOK(java_virtual_machine, int, JNI_CreateJavaVM, void **vm, void **environment,
             void *arguments)
{
    int result = REAL(JNI_CreateJavaVM)(vm, environment, arguments);
    if (result == 0 && process_is_monitored()) {
        agent_services.begin();
        attach(*vm);
        agent_services.end();
    }
    return result;
}

// For library/attach.c. The arguments after the first are those of tenure_attach.
__attribute__((visibility("default"))) int tenure_attach_in_jvm(void *vm, void *agent,
                                                                char **settings)
{
    if (tenure_attach(agent, settings))
        return 1;
    agent_services.begin();
    if (java_virtual_machine.image.map)
        attach(vm);
    agent_services.end();
    return 0;
}

// The native method behind Thread.start.
LIBRARY_HOOK(java_virtual_machine, void, JVM_StartThread, void *environment, void *thread)
{
    struct java_stack stack;
    const struct java_stack *outer = java_starting_thread;
    if (java_read_stack && java_read_stack(KIND_THREAD, &stack))
        java_starting_thread = &stack;
    REAL(JVM_StartThread)(environment, thread);
    java_starting_thread = outer;
}
