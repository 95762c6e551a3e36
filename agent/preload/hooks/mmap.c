// Everything in libc that maps or unmaps memory.
#include "ledger/raw_syscall.h"
#include "preload/handles/descriptors.h"
#include "preload/handles/mappings.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/shm.h>

// An allocator's blocks are counted, so the mappings that hold them are not. It may be starting
// up, with its locks held, so this decides without waking the rest of the agent. The blocks of an
// allocator inside the program itself are not seen, and its mappings stand in for them.
static bool is_from_allocator(const uintptr_t *frame)
{
    struct dl_find_object caller;
    if (_dl_find_object((void *)frame[1], &caller) != 0)
        return false;
    const struct link_map *map = caller.dlfo_link_map;
    return map != image_of_program() &&
           (image_find_function(map, "malloc") || image_find_function(map, "mi_malloc"));
}

static __attribute__((noinline)) void note_mapped(struct call call, void *start, size_t bytes,
                                                  int flags, int descriptor)
{
    if (start == MAP_FAILED || is_from_allocator(call.frame))
        return;
    struct label_text text;
    struct label label = flags & MAP_ANONYMOUS
                             ? track_label(LABEL_TEXT, "anonymous", SIZE_MAX)
                             : descriptors_path(descriptor, text.text, sizeof text.text);
    mappings_add(call, (uintptr_t)start, bytes, label);
}

#define MAPPING(function)                                                                       \
    HOOK(void *, function, void *hint, size_t bytes, int protection, int flags, int descriptor, \
         off_t offset)                                                                          \
    {                                                                                           \
        void *start = REAL(function)(hint, bytes, protection, flags, descriptor, offset);       \
        note_mapped(THIS_CALL, start, bytes, flags, descriptor);                                \
        return start;                                                                           \
    }

MAPPING(mmap)
MAPPING(mmap64)

HOOK(int, munmap, void *start, size_t bytes)
{
    uint64_t clock = mappings_clock();
    int result = REAL(munmap)(start, bytes);
    if (result == 0 && !is_from_allocator(FRAME))
        mappings_remove((uintptr_t)start, bytes, clock);
    return result;
}

// Like realloc, it releases and acquires. `target` is used only if the flags say it was passed.
HOOK(void *, mremap, void *old, size_t old_bytes, size_t bytes, int flags, void *target)
{
    if (is_from_allocator(FRAME))
        return REAL(mremap)(old, old_bytes, bytes, flags, target);
    struct label_text label;
    mappings_describe((uintptr_t)old, &label);
    uint64_t clock = mappings_clock();
    void *start = REAL(mremap)(old, old_bytes, bytes, flags, target);
    if (start == MAP_FAILED)
        return start;
    if (!(flags & MREMAP_DONTUNMAP))
        mappings_remove((uintptr_t)old, old_bytes, clock);
    mappings_add(THIS_CALL, (uintptr_t)start, bytes, labels_of(&label));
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
