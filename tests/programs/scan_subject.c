// Loses and keeps blocks in known ways, each allocated by a function named for what a scan must
// say. With "wait" it then waits for the end of its input; with "fork" a child of it does the same.
// flags: -Os -ldl
#include "host.h"
#include "processor.h"

#include <pthread.h>
#include <string.h>

#include <dlfcn.h>
#include <malloc.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>

enum { COUNT = 100 };

struct node {
    struct node *volatile next;
    void *volatile other;
};

#define MAKER(name)                                       \
    __attribute__((noipa)) static void *name(size_t size) \
    {                                                     \
        void *volatile block = calloc(1, size);           \
        return block;                                     \
    }

MAKER(lost_plainly)
MAKER(lost_large)
MAKER(lost_parent)
MAKER(lost_child)
MAKER(lost_cycle)
MAKER(lost_behind_freed)
MAKER(lost_in_thread)
MAKER(lost_before_free_chunk)
MAKER(kept_queue)
MAKER(kept_row)
MAKER(kept_oddly)
MAKER(kept_empty)
MAKER(kept_in_tls)
MAKER(kept_on_stack)
MAKER(kept_in_mapping)
MAKER(kept_in_code)
MAKER(kept_by_epoll)
MAKER(kept_by_inherited)
MAKER(passing)

struct node *volatile pending_rows;
static void *volatile odd[5][COUNT];
static __thread void *volatile thread_local_blocks[COUNT];

__attribute__((noinline)) static void lose(void)
{
    for (volatile int i = 0; i < COUNT; i++) {
        lost_plainly(24);
        struct node *parent = lost_parent(sizeof *parent);
        parent->other = lost_child(100);
        struct node *ring = NULL;
        struct node *first = NULL;
        for (volatile int member = 0; member < 3; member++) {
            struct node *node = lost_cycle(sizeof *node);
            node->next = ring;
            ring = node;
            first = first ? first : node;
        }
        first->next = ring;
    }
    for (volatile int i = 0; i < 10; i++)
        lost_large(300000);
}

// Of every size that glibc treats differently.
__attribute__((noinline)) static void lose_behind_freed(void)
{
    void *volatile *holders[COUNT];
    for (int i = 0; i < COUNT; i++) {
        lost_before_free_chunk(40);
        holders[i] = passing(i % 3 == 0 ? 64 : i % 3 == 1 ? 400 : 4000);
        holders[i][6] = lost_behind_freed(56);
    }
    for (int i = 0; i < COUNT; i++)
        free((void *)holders[i]);
}

static void *lose_in_thread(void *unused)
{
    void *volatile blocks[COUNT];
    for (int i = 0; i < COUNT; i++) {
        void *volatile *holder = passing(64);
        blocks[i] = holder[6] = lost_in_thread(72);
        free((void *)holder);
    }
    return blocks[0] ? unused : NULL;
}

static void keep_in_mapping(int flags, int protection)
{
    void **page = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
    for (int i = 0; i < COUNT; i++)
        page[100000 + i] = kept_in_mapping(32);
    mprotect(page, 1 << 20, protection);
}

__attribute__((noinline)) static void keep(void)
{
    pending_rows = kept_queue(sizeof *pending_rows);
    for (int i = 0; i < 10 * COUNT; i++) {
        struct node *row = kept_row(200);
        row->next = pending_rows->next;
        pending_rows->next = row;
    }
    int watcher = epoll_create1(0);
    for (int i = 0; i < COUNT; i++) {
        odd[0][i] = (char *)kept_oddly(1000) + 500;
        odd[1][i] = (char *)kept_oddly(40) + 40;
        odd[2][i] = (void *)((uintptr_t)kept_oddly(1) | 3);
        odd[3][i] = (void *)((uintptr_t)kept_oddly(5000000 / COUNT));
        if ((uintptr_t)odd[3][i] >> 32)
            odd[3][i] = (void *)((uintptr_t)odd[3][i] | 0xfff8UL << 48);
        odd[4][i] = kept_empty(0);
        thread_local_blocks[i] = kept_in_tls(32);
        int ends[2];
        CHECK(pipe(ends) == 0);
        struct epoll_event event = {EPOLLIN, {.ptr = kept_by_epoll(32)}};
        CHECK(epoll_ctl(watcher, EPOLL_CTL_ADD, ends[0], &event) == 0);
    }
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_PRIVATE, -1, 0);
    for (size_t i = 0; i < COUNT; i++)
        put_address_in_code(code + 16 * i, kept_in_code(32));
    CHECK(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
    keep_in_mapping(MAP_PRIVATE, PROT_READ);
    keep_in_mapping(MAP_SHARED, PROT_READ | PROT_WRITE);
    CHECK(dlopen("libm.so.6", RTLD_NOW) && dlopen("libz.so.1", RTLD_NOW));
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    if (strcmp(mode, "fork") == 0) {
        static void *volatile *volatile inherited;
        inherited = passing(COUNT * sizeof(void *));
        if (fork() != 0)
            return wait(NULL) < 0;
        for (int i = 0; i < COUNT; i++)
            inherited[i] = kept_by_inherited(32);
    }
    void *volatile on_stack[COUNT];
    for (int i = 0; i < COUNT; i++)
        on_stack[i] = kept_on_stack(32);
    keep();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, lose_in_thread, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    printf("ready");
    lose_behind_freed();
    lose();
    if (strcmp(mode, "wait") == 0) {
        printf(" %d\n", getpid());
        fflush(stdout);
        for (char byte; read(STDIN_FILENO, &byte, 1) > 0;) {
        }
    }
    exit(on_stack[0] == NULL);
}
