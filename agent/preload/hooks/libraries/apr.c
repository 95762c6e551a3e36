// Leases from APR's resource lists. What a list's constructor allocates belongs to the list, not
// to the borrower who happened to need it first.
#include "preload/handles/track.h"

static struct library apr = {"APR", "apr_reslist_acquire"};

// Values are opaque, and two lists may hand out the same one.
static struct handle_name name_of(const void *list, const void *resource)
{
    return (struct handle_name){FAMILY_RESLIST, track_key(list), track_key(resource)};
}

LIBRARY_HOOK(apr, int, apr_reslist_acquire, void *list, void **resource)
{
    int error = REAL(apr_reslist_acquire)(list, resource);
    if (error == 0)
        track_acquire(THIS_CALL, KIND_LEASE, name_of(list, *resource), 0,
                      track_label(LABEL_TEXT, "apr_reslist", SIZE_MAX));
    return error;
}

#define RETURNING(function)                                      \
    LIBRARY_HOOK(apr, int, function, void *list, void *resource) \
    {                                                            \
        track_release(name_of(list, resource));                  \
        return REAL(function)(list, resource);                   \
    }

RETURNING(apr_reslist_release)
RETURNING(apr_reslist_invalidate)

LIBRARY_HOOK(apr, int, apr_reslist_destroy, void *list)
{
    track_release_group(FAMILY_RESLIST, track_key(list));
    return REAL(apr_reslist_destroy)(list);
}
