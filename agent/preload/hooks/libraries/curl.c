// libcurl's handles, each of which keeps a pool of connections. None releases another, and those
// that libcurl makes for itself are left out. URLs may hold credentials, so labels have none.
#include "preload/handles/track.h"

static struct library curl = {"libcurl", "curl_easy_init"};

LIBRARY_CREATING(curl, curl_easy_init, KIND_LEASE, (void), (), "curl easy handle")
LIBRARY_CREATING(curl, curl_easy_duphandle, KIND_LEASE, (void *original), (original),
                 "curl easy handle")
LIBRARY_CREATING(curl, curl_multi_init, KIND_LEASE, (void), (), "curl multi handle")
LIBRARY_CREATING(curl, curl_share_init, KIND_LEASE, (void), (), "curl share handle")

LIBRARY_HOOK(curl, void, curl_easy_cleanup, void *handle)
{
    track_release(track_pointer(handle));
    REAL(curl_easy_cleanup)(handle);
}

// They refuse a handle that is in use.
#define CLEANING(function)                                                   \
    LIBRARY_HOOK(curl, int, function, void *pointer)                         \
    {                                                                        \
        struct handle *handle = track_begin_release(track_pointer(pointer)); \
        int error = REAL(function)(pointer);                                 \
        track_end_release(handle, error == 0);                               \
        return error;                                                        \
    }

CLEANING(curl_multi_cleanup)
CLEANING(curl_share_cleanup)
