// The interface is that of jemalloc's include/jemalloc/internal/hook.h.
#include "preload/heap/jemalloc_reports.h"

#include "preload/heap/shapes.h"

enum call {
    CALL_MALLOC,
    CALL_POSIX_MEMALIGN,
    CALL_ALIGNED_ALLOC,
    CALL_CALLOC,
    CALL_MEMALIGN,
    CALL_VALLOC,
    CALL_MALLOCX,
    CALL_REALLOC,
};

static size_t bytes_asked(int call, const uintptr_t argument[3])
{
    switch (call) {
    case CALL_MALLOC:
    case CALL_VALLOC:
    case CALL_MALLOCX:
        return argument[0];
    case CALL_POSIX_MEMALIGN:
        return argument[2];
    case CALL_CALLOC:
        return argument[0] * argument[1];
    case CALL_REALLOC: // After 5.3.0 this number is mallocx's. No block has so low an address.
        return argument[0] && argument[0] <= UINT32_MAX ? argument[0] : argument[1];
    default:
        return argument[1];
    }
}

static void allocated(void *unused, int call, void *block, uintptr_t result, uintptr_t argument[3])
{
    (void)unused, (void)result;
    heap_acquired(FRAME, block, bytes_asked(call, argument));
}

// It comes before the block is free, and in a resize that moves it, after `allocated`.
static void freed(void *unused, int call, void *block)
{
    (void)unused, (void)call;
    heap_released(block);
}

// xallocx reports this also if it changed nothing.
static void resized(void *unused, int call, void *block, size_t old_usable, size_t usable,
                    uintptr_t result, uintptr_t argument[4])
{
    enum { CALL_XALLOCX = 2 };
    (void)unused, (void)old_usable, (void)result;
    size_t bytes = argument[1] + (call == CALL_XALLOCX ? argument[2] : 0);
    heap_end_resize(FRAME, block, heap_begin_resize(block), block, bytes < usable ? bytes : usable,
                    usable < argument[1]);
}

bool jemalloc_reports_start(void *mallctl)
{
    int (*control)(const char *, void *, size_t *, void *, size_t) = mallctl;
    void *callbacks[] = {allocated, freed, resized, NULL};
    void *handle = NULL;
    return control("experimental.hooks.install", &handle, &(size_t){sizeof handle}, callbacks,
                   sizeof callbacks) == 0;
}
