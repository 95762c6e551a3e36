// What a program says about its own pools, through tenure.h.
#include "include/tenure.h"
#include "preload/handles/track.h"

__attribute__((visibility("default"))) tenure_mark_function tenure_mark_v1;

void tenure_mark_v1(int event, const void *pool, const void *item, size_t bytes, const char *label)
{
    struct handle_name name = {FAMILY_MARKED, track_key(pool), track_key(item)};
    // No mapping is this large, and the recorder would take the row for damaged.
    bytes = bytes >> 48 ? 0 : bytes;
    if (event == TENURE_EVENT_ACQUIRED)
        track_acquire((struct call){FRAME, "TENURE_ACQUIRED"}, KIND_LEASE, name, bytes,
                      track_label(LABEL_TEXT, label, SIZE_MAX));
    else if (event == TENURE_EVENT_RELEASED)
        track_release(name);
    else if (event == TENURE_EVENT_RELEASED_ALL)
        track_release_group(FAMILY_MARKED, name.scope);
}
