// Threads load, use and unload a plugin that allocates in its constructor and destructor, in every
// mode, while the main thread forks and uses another namespace.
#include <dlfcn.h>
#include <pthread.h>

#include "host.h"

#ifdef PLUGIN

static void *volatile kept;

__attribute__((constructor)) static void set_up(void)
{
    kept = malloc(1111);
}

__attribute__((destructor)) static void tear_down(void)
{
    free(kept);
}

void plugin_run(void *block)
{
    churn(20);
    free(block);
}

#else

enum { THREADS = 3, ROUNDS = 60 };

static void *load_repeatedly(void *path)
{
    static const int modes[] = {RTLD_NOW, RTLD_LAZY | RTLD_DEEPBIND, RTLD_LAZY | RTLD_GLOBAL};
    for (int round = 0; round < ROUNDS; round++) {
        void *plugin = dlopen(path, modes[round % 3]);
        CHECK(plugin != NULL);
        ((void (*)(void *))dlsym(plugin, "plugin_run"))(malloc(100));
        CHECK(dlclose(plugin) == 0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, load_repeatedly, argv[1]) == 0);
    for (int round = 0; round < 10; round++) {
        pid_t child = fork();
        if (child == 0) {
            churn(100);
            _exit(0);
        }
        expect_success(child);
    }
    void *apart = dlmopen(LM_ID_NEWLM, argv[1], RTLD_NOW);
    CHECK(apart != NULL);
    ((void (*)(void *))dlsym(apart, "plugin_run"))(NULL);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(dlclose(apart) == 0);
    planted_leak();
    puts("ok");
    return 0;
}

#endif
