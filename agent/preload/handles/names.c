#include "preload/handles/names.h"

#include "preload/base/bounds.h"
#include "preload/handles/table.h"
#include "preload/thread/thread.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

enum { RECENT_FILES = 256 };

// Leads from the hash of a recently opened file's name to its descriptor, plus one.
static PER_PROCESS _Atomic unsigned recent[RECENT_FILES];
static PER_PROCESS _Atomic uint64_t last_open_ns;

// Only the last part counts, since the folder can be spelt in many ways.
static _Atomic unsigned *place_of(const char *path)
{
    uint64_t hash = 0;
    for (; *path; path++)
        hash = *path == '/' ? 0 : hash_word(hash + (uint8_t)*path);
    return &recent[(hash >> 32) % RECENT_FILES];
}

// Only a row that was born after `since_ns` changes.
static void mark(unsigned descriptor, bool keeps_name, uint64_t since_ns)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    struct handle *handle = table_lock((struct handle_name){FAMILY_DESCRIPTOR, 0, descriptor});
    if (handle && handle->row->born_ns > since_ns) {
        struct ledger_row *row = rows_begin_change(handle);
        row->flags = keeps_name ? row->flags | ROW_KEEPS_NAME : row->flags & ~ROW_KEEPS_NAME;
        store_relaxed(&last_open_ns, keeps_name ? row->born_ns : load_relaxed(&last_open_ns));
        rows_end_change(handle);
    }
    if (handle)
        table_unlock(handle);
    thread_leave(thread);
}

int names_note_open(int descriptor, const char *path, int flags)
{
    // Only a file opened with plain O_RDWR could be either a log or scratch space.
    if (descriptor >= 0 && (flags & (O_ACCMODE | O_APPEND | O_EXCL | O_TMPFILE)) == O_RDWR) {
        store_relaxed(place_of(path), (unsigned)descriptor + 1);
        mark((unsigned)descriptor, true, 0);
    }
    return descriptor;
}

void names_note_stream(int descriptor, const char *path, const char *mode)
{
    if (descriptor >= 0 && path && strchr(mode, '+') && !strpbrk(mode, "ax"))
        names_note_open(descriptor, path, O_RDWR);
}

void names_note_unlink(const char *path)
{
    uint64_t opened_ns = load_relaxed(&last_open_ns);
    struct timespec now = {0};
    if (!opened_ns || !process_is_monitored() || clock_gettime(CLOCK_MONOTONIC_COARSE, &now) != 0)
        return;
    uint64_t since_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - LEDGER_NAMED_NS;
    // The kernel would answer a bad pointer with an error.
    unsigned found =
        opened_ns > since_ns && bounds_probe((uintptr_t)path) ? load_relaxed(place_of(path)) : 0;
    if (found)
        mark(found - 1, false, since_ns);
}
