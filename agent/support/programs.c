#include "support/programs.h"

#include <glib.h>

bool program_is_system_command(const char *path)
{
    static const char *const folders[] = {"/bin", "/sbin", "/usr/bin", "/usr/sbin", NULL};
    g_autofree char *folder = g_path_get_dirname(path);
    return g_strv_contains(folders, folder);
}

bool program_is_launcher(const char *path)
{
    static const char *const launchers[] = {
        "sh",    "bash", "dash",    "zsh",  "ksh",       "busybox", "sleep", "timeout",
        "time",  "tee",  "cat",     "tail", "make",      "ninja",   "ctest", "xargs",
        "flock", "su",   "runuser", "tini", "dumb-init", NULL,
    };
    g_autofree char *name = g_path_get_basename(path);
    return g_strv_contains(launchers, name);
}
