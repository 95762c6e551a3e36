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

enum state { NEVER_ASKED, WANTED, UNWANTED, REMOVED };

static int (*control)(const char *, void *, size_t *, void *, size_t);
static void *_Atomic installed;
static _Atomic enum state state;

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

// A detach can come while jemalloc holds its locks, but it holds none during a report.
static void remove_reports(void)
{
    void *handle = installed;
    enum state unwanted = UNWANTED;
    if (atomic_compare_exchange_strong(&state, &unwanted, REMOVED))
        control("experimental.hooks.remove", NULL, NULL, &handle, sizeof handle);
}

static void allocated(void *unused, int call, void *block, uintptr_t result, uintptr_t argument[3])
{
    (void)unused, (void)result;
    heap_acquired(FRAME, block, bytes_asked(call, argument));
    if (unlikely(load_relaxed(&state) == UNWANTED))
        remove_reports();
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

static bool install(void)
{
    void *callbacks[] = {allocated, freed, resized, NULL};
    void *handle = NULL;
    if (control("experimental.hooks.install", &handle, &(size_t){sizeof handle}, callbacks,
                sizeof callbacks) != 0)
        return false;
    installed = handle;
    state = WANTED;
    return true;
}

bool jemalloc_reports_start(void *mallctl)
{
    control = mallctl;
    return install();
}

void jemalloc_reports_suspend(void)
{
    enum state wanted = WANTED;
    atomic_compare_exchange_strong(&state, &wanted, UNWANTED);
}

bool jemalloc_reports_resume(void)
{
    enum state found = UNWANTED;
    return atomic_compare_exchange_strong(&state, &found, WANTED) || found != REMOVED || install();
}
