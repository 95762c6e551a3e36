#include "runtimes/jvm/hooks/last_words.h"

#include "preload/services/services.h"
#include "runtimes/jvm/exhaustion.h"

#include <unistd.h>

static void examine(const char *text, size_t bytes)
{
    static const char *const openings[] = {"Aborting due to java.lang.OutOfMemoryError: ",
                                           "Terminating due to java.lang.OutOfMemoryError: "};
    for (size_t i = 0; i < sizeof openings / sizeof *openings; i++) {
        size_t skipped = strlen(openings[i]);
        if (bytes > skipped && memcmp(text, openings[i], skipped) == 0)
            exhaustion_note(&agent_services.shared(RUNTIME_JVM)->exhaustion, text + skipped,
                            bytes - skipped, true);
    }
}

static ssize_t write_for_jvm(int descriptor, const void *text, size_t bytes)
{
    if (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO)
        examine(text, bytes);
    return write(descriptor, text, bytes);
}

static void *rebind(const char *name, uintptr_t value, void *context)
{
    (void)value, (void)context;
    return strcmp(name, "write") == 0 ? (void *)write_for_jvm : NULL;
}

void last_words_listen(const struct image *libjvm)
{
    image_rebind_imports(libjvm, rebind, NULL);
}
