// flags: -Wl,-z,now
// Allocates and leaks in a handler on a guarded signal stack with 2 KiB to spare.
#include <signal.h>
#include <sys/mman.h>

#include "arch/arch.h"
#include "host.h"

enum { PAGE = ARCH_MAX_PAGE_BYTES, SPARE = 2048, STACK = 64 << 10 };
static char *stack;

static void handle(int number)
{
    char *frame = __builtin_frame_address(0);
    volatile char *filler = __builtin_alloca(frame - stack - SPARE);
    filler[0] = 1;
    churn(100);
    if (number == SIGUSR2)
        planted_leak();
    CHECK(filler[0] == 1);
}

int main(void)
{
    char *memory = mmap(NULL, STACK + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack = memory + PAGE;
    CHECK(memory != MAP_FAILED && mprotect(stack, STACK, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK}, NULL) == 0);
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
    CHECK(raise(SIGUSR1) == 0 && raise(SIGUSR2) == 0);
    puts("ok");
    return 0;
}
