#include "report/debug_advice.h"

#include "model/runtime.h"

#include <string.h>

// The Debian package that has `path` on this machine, or NULL.
static char *package_of(const char *path)
{
    // /lib and /usr/lib are one folder, and a package may list either.
    g_autofree char *other = g_str_has_prefix(path, "/usr/") ? g_strdup(path + strlen("/usr"))
                                                             : g_strconcat("/usr", path, NULL);
    const char *command[] = {"dpkg-query", "--search", path, other, NULL};
    g_autofree char *output = NULL;
    if (strpbrk(path, "*?[\\") || !g_spawn_sync(NULL, (char **)command, NULL,
                                                G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                                                NULL, NULL, &output, NULL, NULL, NULL))
        return NULL;
    size_t length = strcspn(output, ":, ");
    return length > 0 && output[length] == ':' ? g_strndup(output, length) : NULL;
}

static char *debug_package_of(const char *path)
{
    g_autofree char *package = package_of(path);
    if (!package)
        return g_strdup("its -dbgsym package");
    const char *python = strstr(package, "python3."); // One package serves all of its parts.
    return python ? g_strdup_printf("%.*s-dbg", (int)strcspn(python, "-"), python)
                  : g_strconcat(package, "-dbgsym", NULL);
}

static bool is_packaged(const char *path)
{
    static const char *const folders[] = {"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(path, folders[i]))
            return !g_str_has_prefix(path, "/usr/local/") && !g_str_has_prefix(path, "/usr/src/");
    return false;
}

char *debug_advice(const struct frame *frame)
{
    if (!frame || !frame->module || frame->file || frame->address == UNKNOWN || frame->runtime ||
        frame->role == FRAME_SYSTEM)
        return NULL;
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        if ((*runtime)->folder && strstr(frame->module, (*runtime)->folder))
            return NULL;
    if (!is_packaged(frame->module))
        return g_strdup_printf("%s has no line numbers: %sgive 'tenure symbolize' its debug file.",
                               frame->module_name,
                               frame->role == FRAME_PROGRAM ? "build it with -g, or " : "");
    g_autofree char *package = debug_package_of(frame->module);
    g_autofree char *system = g_get_os_info(G_OS_INFO_KEY_ID);
    return g_strdup_printf("%s has no line numbers: install %s, or set "
                           "DEBUGINFOD_URLS=https://debuginfod.%s, then run 'tenure symbolize'.",
                           frame->module_name, package,
                           g_strcmp0(system, "ubuntu") == 0 ? "ubuntu.com" : "debian.net");
}
