// Allocates and leaks below generated code that has no unwind information and keeps
// junk in the frame-pointer register: small numbers, wild addresses and an unreadable page.
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "host.h"
#include "processor.h"

static int calls;

static void allocate(void)
{
    churn(20);
    calls++;
}

int main(void)
{
    size_t page = sysconf(_SC_PAGESIZE);
    char *code = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    memcpy(code, generated_code, sizeof generated_code);
    __builtin___clear_cache(code, code + page);
    CHECK(mprotect(code, page, PROT_READ | PROT_EXEC) == 0 &&
          mprotect(code + page, page, PROT_NONE) == 0);
    void (*generated)(void (*)(void), uintptr_t) = (void (*)(void (*)(void), uintptr_t))code;

    uintptr_t unreadable = (uintptr_t)code + page;
    uintptr_t junk[] = {(uintptr_t)__builtin_frame_address(0),
                        0,
                        8,
                        0x5a5a5a5a5a5a5a58,
                        unreadable - 8,
                        unreadable};
    for (int i = 0; i < 6; i++)
        generated(allocate, junk[i]);
    generated(planted_leak, unreadable);

    CHECK(calls == 6 && munmap(code, 2 * page) == 0);
    puts("ok");
    return 0;
}
