// Interleaves eight allocating coroutines on guarded 32 KiB stacks that start out full of junk.
// One of them leaks on its last turn.
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "host.h"

enum { COROUTINES = 8, TURNS = 50, STACK_SIZE = 32768 };
static ucontext_t scheduler, contexts[COROUTINES];
static int finished;

static void coroutine(int id)
{
    for (int turn = 0; turn < TURNS; turn++) {
        int *volatile kept = malloc(sizeof(int) * (turn + 1));
        CHECK(kept != NULL);
        kept[turn] = id;
        CHECK(swapcontext(&contexts[id], &scheduler) == 0);
        CHECK(kept[turn] == id);
        free(kept);
    }
    if (id == 3)
        planted_leak();
    finished++;
}

__attribute__((noinline)) static void prepare(int id, char *stack)
{
    memset(stack, 0xa5, STACK_SIZE);
    CHECK(getcontext(&contexts[id]) == 0);
    contexts[id].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    contexts[id].uc_link = &scheduler;
    makecontext(&contexts[id], (void (*)(void))coroutine, 1, id);
}

__attribute__((noinline)) static void resume(int id)
{
    CHECK(swapcontext(&scheduler, &contexts[id]) == 0);
}

int main(void)
{
    size_t page = sysconf(_SC_PAGESIZE), stride = STACK_SIZE + page,
           total = COROUTINES * stride + page;
    char *memory = mmap(NULL, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    for (int id = 0; id < COROUTINES; id++) {
        char *stack = memory + page + id * stride;
        CHECK(mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE) == 0);
        prepare(id, stack);
    }
    for (int turn = 0; turn <= TURNS; turn++)
        for (int id = 0; id < COROUTINES; id++)
            resume(id);
    CHECK(finished == COROUTINES && munmap(memory, total) == 0);
    puts("ok");
    return 0;
}
