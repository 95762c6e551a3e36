#include "support/ownership.h"

#include "support/proc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_LINKS = 40 };

// Some file systems, such as NFS with root_squash, give this user's files another owner.
static bool owns_new_files(const char *folder, uid_t user)
{
    g_autofree char *probe = g_build_filename(folder, ".tenure.XXXXXX", NULL);
    g_auto(Descriptor) file = g_mkstemp_full(probe, O_WRONLY | O_CLOEXEC, 0600);
    struct stat status;
    return file >= 0 && unlink(probe) == 0 && fstat(file, &status) == 0 && status.st_uid == user;
}

static bool is_foreign(const char *folder, const struct stat *status)
{
    return status->st_uid != geteuid() && status->st_uid != 0 &&
           !owns_new_files(folder, status->st_uid);
}

static bool is_shared(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && (status.st_mode & (S_IWGRP | S_IWOTH));
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by the path's length and MAX_LINKS.
static bool check(const char *path, bool is_last, unsigned *links, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_str_equal(folder, path))
        return true;
    if (!check(folder, false, links, error))
        return false;
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    bool is_link = S_ISLNK(status.st_mode);
    if ((is_last || (is_link && is_shared(folder))) && is_foreign(folder, &status))
        return fail_with(error,
                         "%s is a %s that another user made (uid %u), so it is not safe to write "
                         "to; remove it, or record elsewhere",
                         path, is_link ? "link" : "file", status.st_uid);
    g_autofree char *target = is_link ? g_file_read_link(path, NULL) : NULL;
    if (!target || ++*links > MAX_LINKS)
        return true;
    g_autofree char *next = g_build_filename(*target == '/' ? "/" : folder, target, NULL);
    return check(next, is_last, links, error);
}

bool ownership_check(const char *path, GError **error)
{
    unsigned links = 0;
    return check(path, true, &links, error);
}
