// Loads a pool twice while a thread runs, and keeps three of its items each time. The pool throws
// when it is asked for nothing, as does the program's own.
#include <dlfcn.h>
#include <stdexcept>
#include <thread>

#include "host.h"

#ifdef PLUGIN
extern "C" __attribute__((noinline)) long handle_open(int bytes)
{
    static long last;
    if (!bytes)
        throw std::invalid_argument("nothing");
    return ++last;
}

extern "C" __attribute__((noinline)) void handle_close(long handle)
{
    CHECK(handle > 0);
}
#else
namespace search
{
struct Pool {
    long last = 0;
    __attribute__((weak, noinline)) long take(int bytes);
    __attribute__((weak, noinline)) void give(long item);
};

long Pool::take(int bytes)
{
    if (!bytes)
        throw std::invalid_argument("nothing");
    return ++last;
}

void Pool::give(long item)
{
    CHECK(item <= last);
}
} // namespace search

template <class Take, class Give> static void keep_three(Take take, Give give)
{
    int thrown = 0;
    for (volatile int i = 0; i < 10; i = i + 1) {
        try {
            long item = take(i < 8 ? 50 : 0);
            if (i >= 3)
                give(item);
        } catch (const std::invalid_argument &) {
            thrown++;
        }
    }
    CHECK(thrown == 2);
}

int main(int, char **arguments)
{
    std::thread(pause).detach();
    search::Pool pool;
    keep_three([&](int bytes) { return pool.take(bytes); }, [&](long item) { pool.give(item); });
    for (int round = 0; round < 2; round++) {
        void *plugin = dlopen(arguments[1], RTLD_NOW);
        CHECK(plugin != nullptr);
        keep_three((long (*)(int))dlsym(plugin, "handle_open"),
                   (void (*)(long))dlsym(plugin, "handle_close"));
        dlclose(plugin);
    }
    puts("ok");
    return 0;
}
#endif
