// Functions that start in each way that a patch has to move, or refuse to. Each returns its
// argument plus 1000, and is called four times. `give` takes back the last of each.
// Those that the arguments name have a uprobe for their first two calls.
#include <execinfo.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "host.h"

long thousand = 1000;

// The stack can be unwound from below a call that has been moved.
__attribute__((used, noinline)) long add_thousand(long number)
{
    void *frames[16];
    CHECK(backtrace(frames, 16) >= 5);
    return number + thousand;
}

#define FUNCTION(name, body)                                                                      \
    long name(long);                                                                              \
    __asm__(".pushsection .text; .balign 16; .globl " #name "; .type " #name ", %function;" #name \
            ": .cfi_startproc;" body "; .cfi_endproc; .size " #name ", . - " #name                \
            "; .popsection");

#if defined(__x86_64__)
#define ADD "lea 1000(%rdi), %rax; ret"
FUNCTION(marked, "endbr64;" ADD)
FUNCTION(loads, "mov thousand(%rip), %rax; add %rdi, %rax; ret")
FUNCTION(compares, "cmpq $1000, thousand(%rip); jne 1f;" ADD "; 1: ud2")
FUNCTION(branches, "test %edi, %edi; jnz 1f; ud2; 1:" ADD)
FUNCTION(jumps, "jmp add_thousand")
FUNCTION(calls, "push %rax; .cfi_def_cfa_offset 16; call add_thousand; pop %rdx;"
                ".cfi_def_cfa_offset 8; ret")
FUNCTION(loops, "xor %eax, %eax; 1: inc %eax; cmp $1000, %eax; jne 1b; add %rdi, %rax; ret")
FUNCTION(entered, "xor %eax, %eax; .Linside:" ADD)
FUNCTION(enters, "nop; nop; nop; nop; nop; {disp32} jmp .Linside")
FUNCTION(give, "ret")

// These have no long instruction, and no padding near them.
#define WALL(name) FUNCTION(name, ".rept 96; ud2; .endr")
#define ADD_SLOWLY ".rept 10; add $100, %rax; .endr; ret; .rept 96; ud2; .endr"
WALL(wall)
FUNCTION(frames, "push %rbp; mov %rsp, %rbp; push %r15; sub $8, %rsp; mov %rdi, %r15;"
                 "mov %r15, %rax; pop %r15; pop %r15; pop %rbp;" ADD_SLOWLY)
FUNCTION(counts, "mov %rdi, %rax; inc %rax; dec %rax;" ADD_SLOWLY)
FUNCTION(swaps, "mov %rdi, %rsi; xor %edi, %edi; lea (%rsi, %rdi), %rax;" ADD_SLOWLY)
FUNCTION(relays, "mov %rdi, %rax; inc %rax; dec %rax; add $1000, %rax; ret; .nops 8")
#elif defined(__aarch64__)
#define ADD "add x0, x0, 1000; ret"
FUNCTION(marked, "hint 34;" ADD)
FUNCTION(loads, "adrp x1, thousand; ldr x1, [x1, :lo12:thousand]; add x0, x0, x1; ret")
FUNCTION(compares, "tbz x0, 63, 1f; brk 0; 1:" ADD)
FUNCTION(branches, "cbnz x0, 1f; brk 0; 1:" ADD)
FUNCTION(jumps, "b add_thousand")
FUNCTION(calls, "hint 25; .cfi_negate_ra_state; stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16;"
                ".cfi_offset 29, -16; .cfi_offset 30, -8; bl add_thousand; ldp x29, x30, [sp], 16;"
                "hint 29; ret")
FUNCTION(loops, "1: add x0, x0, 250; cmp x0, 1000; b.lt 1b; ret")
FUNCTION(entered, "hint 34; .Linside:" ADD)
FUNCTION(enters, "nop; b .Linside")
FUNCTION(give, "ret")
FUNCTION(frames, "stp x29, x30, [sp, -32]!; mov x29, sp; ldp x29, x30, [sp], 32;" ADD)
FUNCTION(counts, "sub sp, sp, 48; add sp, sp, 48;" ADD)
FUNCTION(swaps, "mov x1, x0; mov x0, 1000; add x0, x0, x1; ret")
FUNCTION(relays, "str x19, [sp, -16]!; ldr x19, [sp], 16;" ADD)

// A compiler that has seen the two functions may keep SVE's registers across calls to them.
FUNCTION(sum_in_vector, ".arch_extension sve; str x30, [sp, -16]!; .cfi_def_cfa_offset 16;"
                        ".cfi_offset 30, -16; dup z1.d, 1; ptrue p1.d; bl marked; bl give;"
                        "uaddv d0, p1, z1.d; fmov x0, d0; ldr x30, [sp], 16; ret")
#endif
FUNCTION(last, ADD)

static int set_uprobe(const char *function)
{
    extern const char __executable_start[];
    struct perf_event_attr probe = {.size = sizeof probe,
                                    .uprobe_path = (uintptr_t) "/proc/self/exe",
                                    .probe_offset = (uint64_t)(function - __executable_start)};
    FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    CHECK(type && fscanf(type, "%u", &probe.type) == 1 && fclose(type) == 0);
    int event = (int)syscall(SYS_perf_event_open, &probe, 0, -1, -1, 0);
    CHECK(event >= 0);
    return event;
}

static void remove_uprobe(int event)
{
    uint64_t hits = 0;
    CHECK(read(event, &hits, sizeof hits) == sizeof hits && hits == 2 && close(event) == 0);
}

#define NAMED(name) \
    {               \
#name, name \
    }

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        long (*call)(long);
    } all[] = {NAMED(marked), NAMED(loads), NAMED(compares), NAMED(branches), NAMED(jumps),
               NAMED(calls),  NAMED(loops), NAMED(entered),  NAMED(enters),   NAMED(frames),
               NAMED(counts), NAMED(swaps), NAMED(relays)};
    long number = 0;
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        int event = -1;
        for (int n = 1; n < count; n++)
            if (strcmp(arguments[n], all[i].name) == 0)
                event = set_uprobe((const char *)all[i].call);
        for (int round = 0; round < 4; round++) {
            number++;
            CHECK(all[i].call(number) == number + 1000);
            if (round == 1 && event >= 0)
                remove_uprobe(event);
            if (round == 3)
                give(number + 1000);
        }
    }
#ifdef __aarch64__
    int vector_bytes = prctl(PR_SVE_GET_VL);
    CHECK(vector_bytes < 0 || sum_in_vector(500) == (vector_bytes & PR_SVE_VL_LEN_MASK) / 8);
#endif
    puts("ok");
    return 0;
}
