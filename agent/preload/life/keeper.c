#include "preload/life/keeper.h"

#include "ledger/control.h"
#include "ledger/raw_syscall.h"
#include "preload/base/base.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

static void read_text(long folder, const char *id, const char *name, char *text, size_t bytes)
{
    long owner = raw_syscall(SYS_openat, folder, id, O_PATH | O_CLOEXEC);
    long file = raw_syscall(SYS_openat, owner, name, O_RDONLY | O_CLOEXEC);
    long length = raw_syscall(SYS_read, file, text, bytes - 1);
    text[length > 0 ? length : 0] = '\0';
    raw_syscall(SYS_close, file);
    raw_syscall(SYS_close, owner);
}

// It goes by its name, because the process may have execed since it was started.
static bool is_only_child(void)
{
    char self[16] = "";
    raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self", self, sizeof self - 1);
    char parent[32];
    snprintf(parent, sizeof parent, "\nPPid:\t%s\n", self);
    long folder = raw_syscall(SYS_openat, AT_FDCWD, "/proc", O_RDONLY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[1024] = "";
    bool alone = true;
    bool found = false;
    for (long got;
         alone && (got = raw_syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (long at = 0; alone && at < got;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            char status[256] = "";
            if (*entry->d_name >= '1' && *entry->d_name <= '9')
                read_text(folder, entry->d_name, "status", status, sizeof status);
            bool is_keeper = strstr(status, "\t" CONTROL_KEEPER_NAME "\n");
            if (strstr(status, parent))
                found = alone = is_keeper;
            at += entry->d_reclen;
        }
    raw_syscall(SYS_close, folder);
    return found;
}

int keeper_hide(int options)
{
    const int wide = __WALL | __WCLONE;
    if (!(options & wide) || raw_syscall(SYS_getpid) != 1)
        return options;
    // An ordinary child will end the wait, so the keeper does not matter yet.
    siginfo_t info;
    bool has_ordinary_child =
        raw_syscall(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != -ECHILD;
    return has_ordinary_child || !is_only_child() ? options : options & ~wide;
}
