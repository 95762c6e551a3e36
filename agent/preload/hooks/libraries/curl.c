// libcurl's handles, each of which keeps a pool of connections. None releases another, and those
// that libcurl makes for itself are left out. URLs may hold credentials, so labels have none.
#include "preload/handles/track.h"

static struct library curl = {"libcurl", "curl_easy_init"};

#define CREATING(function, parameters, arguments, name)                                       \
    LIBRARY_HOOK(curl, void *, function, UNWRAP parameters)                                   \
    {                                                                                         \
        struct acquisition acquisition = track_begin_outermost(&curl, THIS_CALL, KIND_LEASE); \
        void *handle = REAL(function) arguments;                                              \
        track_end(acquisition, handle, track_pointer(handle),                                 \
                  track_label(LABEL_TEXT, name, SIZE_MAX));                                   \
        return handle;                                                                        \
    }

CREATING(curl_easy_init, (void), (), "curl easy handle")
CREATING(curl_easy_duphandle, (void *original), (original), "curl easy handle")
CREATING(curl_multi_init, (void), (), "curl multi handle")
CREATING(curl_share_init, (void), (), "curl share handle")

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
