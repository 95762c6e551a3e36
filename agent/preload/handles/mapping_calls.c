#include "preload/handles/mapping_calls.h"

#include "preload/handles/descriptors.h"
#include "preload/loader/linked.h"

#include <dlfcn.h>
#include <sys/mman.h>

// An allocator's blocks are counted, so the mappings that hold them are not. It may be starting
// up, with its locks held, so this decides without waking the rest of the agent. Where an
// allocator inside the program cannot be followed, its mappings stand in for its blocks.
static bool is_from_allocator(const uintptr_t *frame)
{
    struct dl_find_object caller;
    if (_dl_find_object((void *)frame[1], &caller) != 0)
        return false;
    const struct link_map *map = caller.dlfo_link_map;
    if (map == image_of_program())
        return linked_allocator_contains(frame[1], false);
    return image_find_function(map, "malloc") || image_find_function(map, "mi_malloc");
}

void mapping_calls_mapped(struct call call, void *start, size_t bytes, int flags, int descriptor)
{
    if (start == MAP_FAILED || is_from_allocator(call.frame))
        return;
    struct label_text text;
    struct label label = flags & MAP_ANONYMOUS
                             ? track_label(LABEL_TEXT, "anonymous", SIZE_MAX)
                             : descriptors_path(descriptor, text.text, sizeof text.text);
    mappings_add(call, (uintptr_t)start, bytes, label);
}

void mapping_calls_unmapped(struct call call, bool succeeded, void *start, size_t bytes,
                            uint64_t clock)
{
    if (succeeded && !is_from_allocator(call.frame))
        mappings_remove((uintptr_t)start, bytes, clock);
}

void mapping_calls_begin_remap(struct call call, void *start, struct remapping *before)
{
    before->start = start;
    before->is_ignored = is_from_allocator(call.frame);
    if (!before->is_ignored)
        mappings_describe((uintptr_t)start, &before->label);
    before->clock = mappings_clock();
}

void mapping_calls_end_remap(struct call call, const struct remapping *before, size_t old_bytes,
                             void *start, size_t bytes, int flags)
{
    if (before->is_ignored || start == MAP_FAILED)
        return;
    if (!(flags & MREMAP_DONTUNMAP))
        mappings_remove((uintptr_t)before->start, old_bytes, before->clock);
    mappings_add(call, (uintptr_t)start, bytes, labels_of(&before->label));
}
