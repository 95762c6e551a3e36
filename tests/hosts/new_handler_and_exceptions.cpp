// A failing `new` runs a new-handler that frees, and then throws through whatever lies between.
#include <cstdint>
#include <new>

#include "host.h"

static char *volatile reserve;

static void release_reserve()
{
    delete[] reserve;
    reserve = nullptr;
    std::set_new_handler(nullptr);
}

int main()
{
    volatile size_t huge = SIZE_MAX / 4;
    reserve = new char[1111];
    std::set_new_handler(release_reserve);
    try {
        reserve = new char[huge];
        CHECK(false);
    } catch (const std::bad_alloc &) {
        CHECK(reserve == nullptr);
    }
    reserve = new (std::nothrow) char[huge];
    CHECK(reserve == nullptr);
    planted_leak();
    puts("ok");
    return 0;
}
