#include "commands/run/preload.h"

#include "cli/output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The loader splits LD_PRELOAD at the first two and expands the third. There is no escape.
#define SEPARATORS " :"
#define UNSPEAKABLE SEPARATORS "$"

// Whoever could replace the link could run code in the command.
static bool make_own_folder(const char *path)
{
    struct stat status;
    return g_mkdir_with_parents(path, 0755) == 0 && lstat(path, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

// Links the library's whole folder, in which the agent finds its other parts. The link stays,
// because a daemon may exec long after we have gone.
static char *link_under(const char *cache, const char *library)
{
    if (strpbrk(cache, UNSPEAKABLE) || !make_own_folder(cache))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(library);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, folder, -1);
    g_autofree char *link = g_build_filename(cache, digest, NULL);
    g_autofree char *found =
        symlink(folder, link) ? g_file_read_link(link, NULL) : g_strdup(folder);
    return g_strcmp0(found, folder) == 0 ? g_strconcat(link, strrchr(library, '/'), NULL) : NULL;
}

static char *name_for_loader(const char *library, GError **error)
{
    if (!strpbrk(library, UNSPEAKABLE))
        return g_strdup(library);
    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "tenure", NULL);
    char *name = link_under(cache, library);
    if (!name)
        cli_fail(error,
                 "LD_PRELOAD cannot name %s, nor a link to it in %s; set XDG_CACHE_HOME to a "
                 "folder of yours with no space, colon or dollar sign in its path",
                 library, cache);
    return name;
}

bool preload_first(const char *library, GError **error)
{
    g_autofree char *name = name_for_loader(library, error);
    if (!name)
        return false;
    g_autoptr(GString) list = g_string_new(name);
    const char *given = getenv("LD_PRELOAD");
    g_auto(GStrv) others = g_strsplit_set(given ? given : "", SEPARATORS, -1);
    // An agent that an outer `tenure run` brought would count everything a second time.
    for (char **other = others; *other; other++)
        if (**other && !g_str_has_suffix(*other, strrchr(library, '/')))
            g_string_append_printf(list, ":%s", *other);
    return g_setenv("LD_PRELOAD", list->str, true);
}
