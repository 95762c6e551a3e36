// flags: -fno-builtin -std=c++17
// Each function leak_* leaks 3 blocks of 128 bytes in its own way, and releases 3 more.
// With JEMALLOC, TCMALLOC or MIMALLOC defined, it uses that allocator's own functions too.
#include <malloc.h>
#include <new>

#include "host.h"

#if defined JEMALLOC
#include <jemalloc/jemalloc.h>
#elif defined TCMALLOC
#include <gperftools/tcmalloc.h>
#elif defined MIMALLOC
#include <mimalloc.h>
#endif

struct Plain {
    char bytes[128];
};

struct alignas(128) Aligned {
    char bytes[128];
};

#define LEAK(name, acquire, release)                                     \
    extern "C" __attribute__((noinline, constructor)) void leak_##name() \
    {                                                                    \
        for (volatile int i = 0; i < 6; i = i + 1) {                     \
            auto *volatile block = acquire;                              \
            CHECK(block != nullptr);                                     \
            if (i % 2)                                                   \
                release;                                                 \
        }                                                                \
        puts(__func__);                                                  \
    }

LEAK(malloc, malloc(128), free(block))
LEAK(calloc, calloc(2, 64), free(block))
LEAK(realloc, realloc(malloc(5000), 128), free(block))
LEAK(reallocarray, reallocarray(malloc(8), 2, 64), free(block))
LEAK(memalign, memalign(64, 128), free(block))
LEAK(aligned_alloc, aligned_alloc(64, 128), free(block))
LEAK(valloc, valloc(128), free(block))
LEAK(posix_memalign, ({
         void *result = nullptr;
         posix_memalign(&result, 64, 128) == 0 ? result : nullptr;
     }),
     free(block))
LEAK(new, new Plain, delete block)
LEAK(new_array, new char[128], delete[] block)
LEAK(new_nothrow, new (std::nothrow) Plain, delete block)
LEAK(new_array_nothrow, new (std::nothrow) char[128], delete[] block)
LEAK(new_aligned, new Aligned, delete block)
LEAK(new_array_aligned_nothrow, new (std::nothrow) Aligned[1], delete[] block)

#if defined JEMALLOC
LEAK(mallocx, mallocx(128, 0), sdallocx(block, 128, 0))
LEAK(rallocx, rallocx(malloc(8), 128, 0), dallocx(block, 0))
#elif defined TCMALLOC
LEAK(tc_malloc, tc_malloc(128), tc_free(block))
LEAK(tc_realloc, tc_realloc(malloc(8), 128), free(block))
#elif defined MIMALLOC
LEAK(mi_malloc, mi_malloc(128), mi_free(block))
LEAK(mi_realloc, mi_realloc(malloc(8), 128), free(block))
#endif

// Blocks that lie 8 bytes apart, where the allocator has such a size.
int main()
{
    static void *volatile tiny[5000];
    for (auto &block : tiny)
        block = malloc(8);
    for (size_t i = 0; i < 5000; i++)
        if (i % 50)
            free(tiny[i]);
    return 0;
}
