// Everything in libc that maps or unmaps memory.
#include "ledger/raw_syscall.h"
#include "preload/base/bounds.h"
#include "preload/base/process.h"
#include "preload/handles/mapping_calls.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <sys/shm.h>

#define MAPPING(function)                                                                       \
    HOOK(void *, function, void *hint, size_t bytes, int protection, int flags, int descriptor, \
         off_t offset)                                                                          \
    {                                                                                           \
        void *start = REAL(function)(hint, bytes, protection, flags, descriptor, offset);       \
        mapping_calls_mapped(THIS_CALL, start, bytes, flags, descriptor);                       \
        return start;                                                                           \
    }

MAPPING(mmap)
MAPPING(mmap64)

HOOK(int, munmap, void *start, size_t bytes)
{
    uint64_t clock = mappings_clock();
    int result = REAL(munmap)(start, bytes);
    mapping_calls_unmapped(THIS_CALL, result == 0, start, bytes, clock);
    return result;
}

// `target` is used only if the flags say it was passed.
HOOK(void *, mremap, void *old, size_t old_bytes, size_t bytes, int flags, void *target)
{
    __typeof__(&hook_mremap) real = REAL(mremap);
    struct remapping before;
    mapping_calls_begin_remap(THIS_CALL, old, &before);
    void *start = real(old, old_bytes, bytes, flags, target);
    mapping_calls_end_remap(THIS_CALL, &before, old_bytes, start, bytes, flags);
    return start;
}

HOOK(void *, shmat, int id, const void *hint, int flags)
{
    void *start = REAL(shmat)(id, hint, flags);
    struct shmid_ds segment = {0};
    if (start != MAP_FAILED && raw_syscall(SYS_shmctl, id, IPC_STAT, &segment) == 0)
        mappings_add(THIS_CALL, (uintptr_t)start, segment.shm_segsz,
                     track_label(LABEL_TEXT, "System V shared memory", SIZE_MAX));
    return start;
}

HOOK(int, shmdt, const void *start)
{
    struct label_text unused;
    size_t bytes = mappings_describe((uintptr_t)start, &unused);
    uint64_t clock = mappings_clock();
    int result = REAL(shmdt)(start);
    if (result == 0)
        mappings_remove((uintptr_t)start, bytes, clock);
    return result;
}

// `mode` and `value` are used only if the flags say they were passed.
HOOK(sem_t *, sem_open, const char *name, int flags, mode_t mode, unsigned value)
{
    sem_t *semaphore = REAL(sem_open)(name, flags, mode, value);
    if (semaphore != SEM_FAILED)
        mappings_add(THIS_CALL, (uintptr_t)semaphore, sizeof *semaphore,
                     track_label(LABEL_TEXT, name, SIZE_MAX));
    return semaphore;
}

// A semaphore that was opened twice has one mapping, which goes with its last close.
HOOK(int, sem_close, sem_t *semaphore)
{
    uint64_t clock = mappings_clock();
    int result = REAL(sem_close)(semaphore);
    if (result == 0 && process_is_monitored() && !bounds_probe((uintptr_t)semaphore))
        mappings_remove((uintptr_t)semaphore, sizeof *semaphore, clock);
    return result;
}
