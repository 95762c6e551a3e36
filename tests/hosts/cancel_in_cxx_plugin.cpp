// flags: -Wl,--as-needed
// An executable that links no C++ runtime loads a C++ plugin, so libgcc_s arrives late. Exceptions,
// pthread_exit and pthread_cancel must all run the plugin's destructors. The executable then leaks.
#include <dlfcn.h>
#include <pthread.h>

#include "host.h"

#ifdef PLUGIN

static int destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

__attribute__((noinline)) static void throw_number()
{
    Guard guard;
    throw 5;
}

static void *leave_early(void *)
{
    Guard guard;
    pthread_exit(nullptr);
}

static void *wait_for_cancel(void *)
{
    Guard guard;
    for (;;)
        pause();
    return nullptr;
}

extern "C" void plugin_run()
{
    try {
        throw_number();
    } catch (int number) {
        CHECK(number == 5);
    }
    CHECK(destroyed == 1);

    pthread_t thread;
    CHECK(pthread_create(&thread, nullptr, leave_early, nullptr) == 0);
    CHECK(pthread_join(thread, nullptr) == 0);
    CHECK(destroyed == 2);

    CHECK(pthread_create(&thread, nullptr, wait_for_cancel, nullptr) == 0);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, nullptr) == 0);
    CHECK(destroyed == 3);
}

#else

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    void *plugin = dlopen(argv[1], RTLD_NOW);
    CHECK(plugin != nullptr);
    auto run = reinterpret_cast<void (*)()>(dlsym(plugin, "plugin_run"));
    CHECK(run != nullptr);
    run();
    planted_leak();
    puts("ok");
    return 0;
}

#endif
