// A program to detach from. With the argument "busy", threads meanwhile use every kind of hook.
// Each line of input is an order, which it answers with "done" and a number.
// flags: -lsqlite3
#include <stdlib.h>

void *plugin_allocate(void);

#ifdef PLUGIN
void *plugin_allocate(void)
{
    void *volatile block = malloc(555);
    return block;
}
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

static void *volatile sink;
static const char *plugin;
static void *(*volatile saved_malloc)(size_t);
static int (*volatile saved_open)(const char *, sqlite3 **);
static sem_t blocked;
static sem_t freed;
static pthread_t closer;
static pthread_t churner;
static const void *notice; // It stays, and is called only as a library loads.

static void *nothing(void *unused)
{
    sink = unused;
    return unused;
}

static void allocate(void)
{
    for (size_t bytes = 16; bytes < 4000; bytes += 16) {
        char *volatile block = malloc(bytes);
        *block = (char)bytes;
        block = realloc(block, 2 * bytes);
        CHECK(*block == (char)bytes);
        free(block);
    }
}

static void start_thread(void)
{
    pthread_t thread;
    void *result = NULL;
    CHECK(pthread_create(&thread, NULL, nothing, &result) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == &result);
}

static void use_handles(void)
{
    sqlite3 *database = NULL;
    CHECK(sqlite3_open(":memory:", &database) == SQLITE_OK);
    CHECK(sqlite3_exec(database, "SELECT 1", NULL, NULL, NULL) == SQLITE_OK);
    CHECK(sqlite3_close(database) == SQLITE_OK);
    CHECK(close(open("/dev/null", O_RDONLY)) == 0);
    CHECK(munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1) == 0);
}

static void load_and_fork(void)
{
    void *library = dlopen(plugin, RTLD_LAZY);
    free(((__typeof__(plugin_allocate) *)dlsym(library, "plugin_allocate"))());
    CHECK(dlclose(library) == 0);
    pid_t child = fork();
    if (child == 0) {
        allocate();
        _exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    usleep(20000);
}

static void *repeat(void *work)
{
    for (;; usleep(200))
        ((void (*)(void))work)();
    return NULL;
}

static void *churn(void *unused)
{
    for (;;)
        allocate();
    return unused;
}

__attribute__((noinline)) static long leak(void)
{
    for (int i = 0; i < 7; i++)
        sink = malloc(1111);
    sqlite3 *database = NULL;
    return sqlite3_open(":memory:", &database);
}

static long hoard(void)
{
    for (int i = 0; i < 500000; i++)
        sink = malloc(8);
    return 0;
}

static long save_pointers(void)
{
    saved_malloc = dlsym(RTLD_DEFAULT, "malloc");
    saved_open = dlsym(RTLD_DEFAULT, "sqlite3_open");
    return 0;
}

static long use_pointers(void)
{
    sqlite3 *database = NULL;
    free(saved_malloc(10));
    return saved_open(":memory:", &database) + sqlite3_close(database);
}

static long is_in_agent(const void *address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 &&
           strstr(found.dlfo_link_map->l_name, "libtenure") && address < found.dlfo_eh_frame;
}

// Counts the words of the object's relocated, read-only data and of its table of calls.
static int count_in_object(struct dl_phdr_info *object, size_t size, void *count)
{
    for (int i = 0; size && i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        void **words = (void **)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) ||
            strstr(object->dlpi_name, "libtenure") || strstr(object->dlpi_name, "/ld-"))
            continue;
        for (size_t at = 0; at < segment->p_filesz / sizeof *words; at++)
            *(long *)count += is_in_agent(words[at]) && words[at] != notice;
    }
    return 0;
}

// Ways by which a call could still reach the agent, other than pointers that were saved.
static long count_hooks(void)
{
    long count = 0;
    notice = dlsym(RTLD_DEFAULT, "__gmon_start__");
    dl_iterate_phdr(count_in_object, &count);
    return count + is_in_agent(dlsym(RTLD_DEFAULT, "malloc")) +
           is_in_agent(dlsym(RTLD_DEFAULT, "socket")) +
           is_in_agent(dlsym(RTLD_DEFAULT, "sqlite3_open"));
}

static void block(void)
{
    sem_post(&blocked);
    while (sem_wait(&freed) != 0) {
    }
}

static void block_in_callback(void *unused)
{
    (void)unused;
    block();
}

static void *close_slowly(void *unused)
{
    sqlite3 *database = NULL;
    sqlite3_open(":memory:", &database);
    sqlite3_create_function_v2(database, "f", 0, SQLITE_UTF8, NULL, (void *)nothing, NULL, NULL,
                               block_in_callback);
    CHECK(sqlite3_close(database) == SQLITE_OK);
    return unused;
}

static long block_in_close(void)
{
    return pthread_create(&closer, NULL, close_slowly, NULL) + sem_wait(&blocked);
}

static long finish_close(void)
{
    return sem_post(&freed) + pthread_join(closer, NULL);
}

static void block_if_in_agent(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
#ifdef __x86_64__
    void *counter = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
    void *counter = (void *)((ucontext_t *)context)->uc_mcontext.pc;
#endif
    if (is_in_agent(counter))
        block();
}

static long block_in_handler(void)
{
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_sigaction = block_if_in_agent, .sa_flags = SA_SIGINFO}, NULL);
    if (!churner)
        pthread_create(&churner, NULL, churn, NULL);
    do {
        pthread_kill(churner, SIGUSR1);
        usleep(20000);
    } while (sem_trywait(&blocked) != 0);
    return 0;
}

static long finish_handler(void)
{
    return sem_post(&freed);
}

// The child runs until its parent ends.
static long start_worker(void)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        repeat((void *)allocate);
    }
    return child;
}

static long work(void)
{
    allocate();
    use_handles();
    return 0;
}

#ifdef BYPASS
void je_free_default(void *block);
int mallctl(const char *, void *, size_t *, void *, size_t);

// It frees as an inlined `free` would, so that jemalloc is not patched. Jemalloc has room for four
// sets of hooks, and this counts those that are taken.
static long count_reports(void)
{
    void *callbacks[4] = {0};
    void *handles[4];
    long spare = 0;
    je_free_default(malloc(1));
    while (spare < 4 && mallctl("experimental.hooks.install", &handles[spare],
                                &(size_t){sizeof *handles}, callbacks, sizeof callbacks) == 0)
        spare++;
    for (long i = 0; i < spare; i++)
        mallctl("experimental.hooks.remove", NULL, NULL, &handles[i], sizeof *handles);
    return 4 - spare;
}
#endif

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        long (*obey)(void);
    } orders[] = {
        {"leak\n", leak},
        {"hoard\n", hoard},
        {"save\n", save_pointers},
        {"use\n", use_pointers},
        {"hooks\n", count_hooks},
        {"work\n", work},
        {"close\n", block_in_close},
        {"closed\n", finish_close},
        {"handle\n", block_in_handler},
        {"handled\n", finish_handler},
        {"worker\n", start_worker},
#ifdef BYPASS
        {"reports\n", count_reports},
#endif
    };
    static void (*const loads[])(void) = {allocate, allocate, start_thread, use_handles,
                                          load_and_fork};
    if (count != 3)
        return 2;
    plugin = arguments[2];
    setvbuf(stdout, NULL, _IOLBF, 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // For Yama.
    sem_init(&blocked, 0, 0);
    sem_init(&freed, 0, 0);
    pthread_t thread;
    for (size_t i = 0; strcmp(arguments[1], "busy") == 0 && i < sizeof loads / sizeof *loads; i++)
        pthread_create(&thread, NULL, repeat, (void *)loads[i]);
    puts("ready");
    for (char line[16]; fgets(line, sizeof line, stdin);)
        for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
            if (strcmp(line, orders[i].name) == 0)
                printf("done %ld\n", orders[i].obey());
    _exit(0);
}
#endif
