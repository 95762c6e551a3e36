// What the kernel keeps for a program besides descriptors and mappings.
#include "ledger/raw_syscall.h"
#include "ledger/records.h"
#include "preload/base/process.h"
#include "preload/handles/descriptors.h"
#include "preload/handles/origins.h"

#include <fcntl.h>
#include <sys/ipc.h>
#include <sys/stat.h>

HOOK(pid_t, fork, void)
{
    return origins_note_child(THIS_CALL, REAL(fork)());
}

HOOK(int, inotify_add_watch, int descriptor, const char *path, uint32_t mask)
{
    int watch = REAL(inotify_add_watch)(descriptor, path, mask);
    if (watch >= 0)
        origins_note(THIS_CALL, KIND_WATCH, ledger_watch_key(descriptor, watch), path);
    return watch;
}

// The recorder learns from the kernel whether this call was the one to make the segment.
HOOK(int, shmget, key_t key, size_t bytes, int flags)
{
    int id = REAL(shmget)(key, bytes, flags);
    if (id >= 0 && (key == IPC_PRIVATE || (flags & IPC_CREAT)))
        origins_note(THIS_CALL, KIND_SEGMENT, (uint64_t)id, NULL);
    return id;
}

// An object that already has a size was made by someone else, who is the one to remove it.
HOOK(int, shm_open, const char *name, int flags, mode_t mode)
{
    int descriptor = descriptors_opened_file(THIS_CALL, REAL(shm_open)(name, flags, mode), name);
    struct stat status = {0};
    if (descriptor >= 0 && (flags & O_CREAT) && process_is_monitored() && !process.confined &&
        raw_syscall(SYS_fstat, descriptor, &status) == 0 && status.st_size == 0)
        origins_note(THIS_CALL, KIND_SEGMENT, LEDGER_NAMED_SEGMENT | status.st_ino, name);
    return descriptor;
}
