// A program finds a library's file by asking where one of its functions is. It must get that
// answer even when the function's address is a hook's.
#include "preload/loader/hook.h"

#include <dlfcn.h>

#define LOCATING(function, parameters, arguments)                               \
    HOOK(int, function, const void *address, UNWRAP parameters)                 \
    {                                                                           \
        __typeof__(&hook_##function) locate = REAL(function);                   \
        struct hook *hook = hook_at(address);                                   \
        int found = locate(hook ? hook_real(hook) : address, UNWRAP arguments); \
        if (found && hook) {                                                    \
            place->dli_sname = hook->name;                                      \
            place->dli_saddr = (void *)address;                                 \
        }                                                                       \
        return found;                                                           \
    }

LOCATING(dladdr, (Dl_info * place), (place))
LOCATING(dladdr1, (Dl_info * place, void **extra, int flags), (place, extra, flags))
