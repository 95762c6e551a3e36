// jemalloc's own functions. Resetting or destroying an arena frees all of its blocks at once.
#include "preload/heap/page_set.h"
#include "preload/heap/shapes.h"
#include "preload/life/life.h"
#include "preload/thread/thread.h"

#include <stdlib.h>
#include <string.h>

enum { ARENA_FLAG_SHIFT = 20, ARENA_NAME_PARTS = 3 };

static struct library jemalloc = {"jemalloc", "mallocx"};

#define JEMALLOC(...) LIBRARY_HOOK(jemalloc, __VA_ARGS__)

// Where blocks start that were asked of a particular arena. jemalloc can say which arena has such
// a page, but would crash if asked about memory that was never its own.
static PER_PROCESS struct page_set arena_pages;
static _Atomic bool has_other_arena_blocks;

static void *note_arena(void *block, int flags)
{
    if (!block || !((unsigned)flags >> ARENA_FLAG_SHIFT) || !life_ensure_started() ||
        !process_pin())
        return block;
    if (!page_set_add(&arena_pages, block))
        has_other_arena_blocks = true;
    process_unpin();
    return block;
}

JEMALLOC(void *, mallocx, size_t bytes, int flags)
{
    void *block = REAL(mallocx)(bytes, flags);
    heap_acquired(FRAME, block, bytes);
    return note_arena(block, flags);
}

JEMALLOC(void *, rallocx, void *block, size_t bytes, int flags)
{
    struct block before = heap_begin_resize(block);
    void *resized = REAL(rallocx)(block, bytes, flags);
    heap_end_resize(FRAME, block, before, resized, bytes, !resized);
    return note_arena(resized, flags);
}

// Resizes in place, as far as it can, and returns the size reached.
JEMALLOC(size_t, xallocx, void *block, size_t bytes, size_t extra, int flags)
{
    struct block before = heap_begin_resize(block);
    size_t reached = REAL(xallocx)(block, bytes, extra, flags);
    heap_end_resize(FRAME, block, before, block, bytes + extra < reached ? bytes + extra : reached,
                    reached < bytes);
    return reached;
}

RELEASING(JEMALLOC, dallocx, (void *block, int flags), (block, flags))
RELEASING(JEMALLOC, sdallocx, (void *block, size_t bytes, int flags), (block, bytes, flags))

static void discarding(size_t arena);

JEMALLOC(int, mallctl, const char *name, void *old, size_t *old_bytes, void *new, size_t bytes)
{
    char *verb = "";
    size_t arena = 0;
    if (strncmp(name, "arena.", strlen("arena.")) == 0)
        arena = strtoul(name + strlen("arena."), &verb, 10);
    if (strcmp(verb, ".reset") == 0 || strcmp(verb, ".destroy") == 0)
        discarding(arena);
    else if (new &&strcmp(name, "thread.arena") == 0)
        has_other_arena_blocks = true;
    return REAL(mallctl)(name, old, old_bytes, new, bytes);
}

// Whether the numbers stand for the name. The one in the middle of three may be any.
static bool is_named(const size_t *numbers, size_t count, const char *name)
{
    int (*translate)(const char *, size_t *, size_t *) =
        hook_find_function(&jemalloc, "mallctlnametomib");
    size_t parts[ARENA_NAME_PARTS];
    size_t length = ARENA_NAME_PARTS;
    return translate && translate(name, parts, &length) == 0 && length == count &&
           parts[0] == numbers[0] && parts[count - 1] == numbers[count - 1];
}

JEMALLOC(int, mallctlbymib, const size_t *numbers, size_t count, void *old, size_t *old_bytes,
         void *new, size_t bytes)
{
    if (!old && !new &&
        (is_named(numbers, count, "arena.0.reset") || is_named(numbers, count, "arena.0.destroy")))
        discarding(numbers[1]);
    else if (new &&count == 2 && is_named(numbers, count, "thread.arena"))
        has_other_arena_blocks = true;
    return REAL(mallctlbymib)(numbers, count, old, old_bytes, new, bytes);
}

static bool release_if_in_arena(void *page, void *arena)
{
    unsigned owner = 0;
    bool belongs =
        REAL(mallctl)("arenas.lookup", &owner, &(size_t){sizeof owner}, &page, sizeof page) == 0 &&
        owner == *(const size_t *)arena;
    if (belongs)
        heap_released_range(page, ARCH_MIN_PAGE_BYTES);
    return belongs;
}

static void discarding(size_t arena)
{
    // jemalloc refuses to discard the arenas that it made by itself.
    unsigned automatic = 0;
    REAL(mallctl)("opt.narenas", &automatic, &(size_t){sizeof automatic}, NULL, 0);
    if (arena < automatic || !life_ensure_started() || !process_pin())
        return;
    page_set_take(&arena_pages, release_if_in_arena, &arena);
    process_unpin();
    struct thread *thread = atomic_exchange(&has_other_arena_blocks, false) ? thread_enter() : NULL;
    if (!thread)
        return;
    JOURNAL_WARN(thread, "The program discarded a jemalloc arena, and blocks that came from it "
                         "through thread.arena still show as live: name the arena in mallocx");
    thread_leave(thread);
}
