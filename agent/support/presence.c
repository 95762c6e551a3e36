#include "support/presence.h"

#include "support/proc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

// Returns the folder, or -1, and sets the byte that stands for this recorder of this file.
static int open_place(const char *recording, const char *control, struct flock *byte)
{
    g_autofree char *path = realpath(recording, NULL);
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return -1;
    byte->l_start = (off_t)((status.st_ino << 32 | g_str_hash(control)) & INT64_MAX / 2);
    byte->l_len = 1;
    g_autofree char *folder = g_path_get_dirname(path);
    return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void presence_announce(const char *recording, const char *control)
{
    struct flock byte = {.l_type = F_RDLCK};
    static int held = -1;
    g_auto(Descriptor) earlier = held;
    held = open_place(recording, control, &byte);
    fcntl(held, F_OFD_SETLK, &byte);
}

bool presence_seen(const char *recording, const char *control)
{
    struct flock byte = {.l_type = F_WRLCK};
    g_auto(Descriptor) folder = open_place(recording, control, &byte);
    return folder >= 0 && fcntl(folder, F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}
