// flags: -fno-builtin -lsqlite3
// random_ledger SEED: threads acquire, resize, trade and release at random, in generations, and
// some fork. Each process keeps its own books, and ends by printing "PID FUNCTION LIVE BYTES".
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/socket.h>

#include "host.h"

enum { THREADS = 4, GENERATIONS = 3, STEPS = 20000, SLOTS = 3000, MAX_DESCRIPTORS = 200 };
enum source {
    by_malloc,
    by_calloc,
    by_memalign,
    by_realloc,
    by_open,
    by_socket,
    by_prepare,
    SOURCES
};
static const char *const names[] = {"use_malloc", "use_calloc", "use_memalign", "use_realloc",
                                    "use_open",   "use_socket", "use_prepare"};

struct slot {
    atomic_flag taken;
    bool is_full;
    bool is_inherited;
    enum source source;
    void *pointer;
    int descriptor;
    size_t bytes;
};

static struct slot slots[SLOTS];
static sqlite3 *database;
static pthread_rwlock_t forking = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

#define SOURCE(name, statement)                                   \
    __attribute__((noinline)) static void name(struct slot *slot) \
    {                                                             \
        CHECK(statement);                                         \
    }
SOURCE(use_malloc, slot->pointer = malloc(slot->bytes))
SOURCE(use_calloc, slot->pointer = calloc(slot->bytes, 1))
SOURCE(use_memalign, slot->pointer = memalign(256, slot->bytes))
SOURCE(use_realloc, slot->pointer = realloc(slot->pointer, slot->bytes))
SOURCE(use_open, (slot->descriptor = open("/dev/null", O_RDONLY)) >= 0)
SOURCE(use_socket, (slot->descriptor = socket(AF_UNIX, SOCK_STREAM, 0)) >= 0)
SOURCE(use_prepare,
       sqlite3_prepare_v2(database, "SELECT 1", -1, (sqlite3_stmt **)&slot->pointer, NULL) == 0)

static void (*const sources[])(struct slot *) = {use_malloc, use_calloc, use_memalign, use_realloc,
                                                 use_open,   use_socket, use_prepare};

static void release(struct slot *slot)
{
    if (slot->source <= by_realloc)
        free(slot->pointer);
    else if (slot->source == by_prepare)
        sqlite3_finalize(slot->pointer);
    else
        CHECK(close(slot->descriptor) == 0);
    slot->pointer = NULL;
    slot->is_full = false;
}

static void change(struct slot *slot, unsigned *seed)
{
    bool resizes = slot->is_full && slot->source <= by_realloc && rand_r(seed) % 3 == 0;
    if (slot->is_full && !resizes) {
        release(slot);
        return;
    }
    slot->source =
        resizes ? by_realloc : rand_r(seed) % (slot < slots + MAX_DESCRIPTORS ? SOURCES : by_open);
    slot->bytes = slot->source <= by_realloc ? 1 + rand_r(seed) % (4 << rand_r(seed) % 17) : 0;
    slot->is_full = true;
    slot->is_inherited = false;
    sources[slot->source](slot);
}

static void step(unsigned *seed)
{
    struct slot *slot = &slots[rand_r(seed) % SLOTS];
    if (atomic_flag_test_and_set(&slot->taken))
        return;
    change(slot, seed);
    atomic_flag_clear(&slot->taken);
}

// A child starts with no heap, and with all its parent's other handles.
static void print_books(void)
{
    for (enum source source = 0; source < SOURCES; source++) {
        size_t live = 0;
        size_t bytes = 0;
        for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
            if (slot->is_full && slot->source == source &&
                !(slot->is_inherited && source <= by_realloc)) {
                live++;
                bytes += slot->bytes;
            }
        }
        dprintf(STDOUT_FILENO, "%d %s %zu %zu\n", getpid(), names[source], live, bytes);
    }
}

static void fork_child(unsigned *seed)
{
    CHECK(pthread_rwlock_wrlock(&forking) == 0);
    pid_t child = fork();
    if (child == 0) {
        for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
            slot->is_inherited = true;
        for (int i = rand_r(seed) % STEPS; i > 0; i--)
            step(seed);
        print_books();
        _exit(0);
    }
    CHECK(pthread_rwlock_unlock(&forking) == 0);
    expect_success(child);
}

static void *work(void *seed)
{
    for (int i = 0; i < STEPS; i++) {
        CHECK(pthread_rwlock_rdlock(&forking) == 0);
        step(seed);
        CHECK(pthread_rwlock_unlock(&forking) == 0);
        if (rand_r(seed) % (2 * STEPS) == 0)
            fork_child(seed);
        if (rand_r(seed) % 2000 == 0)
            usleep(10000); // Lets ticks pass, so that cohorts age and merge.
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2 && sqlite3_open(":memory:", &database) == SQLITE_OK);
    unsigned seeds[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        seeds[i] = (unsigned)(atoi(argv[1]) * THREADS + i);
    for (int generation = 0; generation < GENERATIONS; generation++) {
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, work, &seeds[i]) == 0);
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_join(threads[i], NULL) == 0);
    }
    fork_child(seeds);
    print_books();
    return 0;
}
