// libunwind never sees the real stack. It steps through an imaginary one, by its interface for
// remote processes, in which each register and each word holds a value that tells where it came
// from. What comes out is the frame's rule. This way it takes no loader lock, opens no pipe and
// keeps no cache that dlclose could leave stale.
#include "preload/stack/unwinder.h"

#include "ledger/raw_syscall.h"
#include "preload/core/memory.h"
#include "preload/core/thread.h"
#include "preload/loader/image.h"

#include <dlfcn.h>
#include <errno.h>
#include <libunwind.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { SIDE_STACK_BYTES = 64 << 10, MAX_LIBUNWIND_MUTEXES = 8 };

// No real address has these bits. A loaded word is its address with LOADED added.
#define IMAGINED_SP ((1UL << 56) + (1UL << 40))
#define IMAGINED_BP ((2UL << 56) + (1UL << 40))
#define IMAGINED_OTHER ((3UL << 56) + (1UL << 40))
#define LOADED (4UL << 56)

// Exported for remote unwinders such as perf, but not declared.
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                       unw_proc_info_t *, int, void *);

#define SYMBOL_NAME(function) SYMBOL_TEXT(function)
#define SYMBOL_TEXT(function) #function
#define FIND(library, function) ((__typeof__(&(function)))dlsym(library, SYMBOL_NAME(function)))

static struct {
    __typeof__(&unw_init_remote) init_remote;
    __typeof__(&unw_step) step;
    __typeof__(&unw_get_reg) get_reg;
    __typeof__(&UNW_OBJ(dwarf_search_unwind_table)) search_table;
    _Atomic(unw_addr_space_t) space;
} libunwind;

static PER_THREAD bool inside_libunwind;
static _Atomic(pthread_mutex_t *) libunwind_mutexes[MAX_LIBUNWIND_MUTEXES];

struct question {
    uintptr_t address;
    const struct eh_frame_header *header;
    bool has_information;
    struct frame_rule rule;
};

// As every linker writes it: 32-bit offsets, and a sorted table of pairs of them.
struct eh_frame_header {
    uint8_t encodings[4];
    int32_t eh_frame;
    uint32_t count;
    int32_t table[];
};

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *procedure,
                          int need_unwind_info, void *context)
{
    struct question *question = context;
    const struct eh_frame_header *header = question->header;
    if (!header || memcmp(header->encodings, "\x01\x1b\x03\x3b", sizeof header->encodings) != 0)
        return -UNW_EINVAL;
    unw_dyn_info_t table = {
        .end_ip = UINTPTR_MAX,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (uintptr_t)header,
                  .table_data = (uintptr_t)header->table,
                  .table_len = header->count}, // In words, each of which is a pair.
    };
    question->has_information =
        libunwind.search_table(space, address, &table, procedure, need_unwind_info, context) >= 0;
    // Told only that there is no information, libunwind would guess.
    return question->has_information ? 0 : -UNW_EINVAL;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *procedure, void *context)
{
    (void)space, (void)procedure, (void)context;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libunwind's signature.
static int find_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *context)
{
    (void)space, (void)list, (void)context;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *context)
{
    (void)space, (void)context;
    if (write || address < PAGE_BYTES)
        return -UNW_EINVAL;
    if (address >> 56)
        *value = address + LOADED;
    else
        memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *context)
{
    (void)space;
    const struct question *question = context;
    if (write)
        return -UNW_EINVAL;
    *value = number == UNW_X86_64_RIP   ? question->address
             : number == UNW_X86_64_RSP ? IMAGINED_SP
             : number == UNW_X86_64_RBP ? IMAGINED_BP
                                        : IMAGINED_OTHER;
    return 0;
}

// Whether `value` is `base` plus a number of words that fits in a rule.
static bool words_from(uint64_t base, uint64_t value, int64_t *words)
{
    *words = (int64_t)(value - base) / 8;
    return value % 8 == 0 && *words > -(1 << 27) && *words < 1 << 27;
}

static struct frame_rule deduce(uint64_t sp, uint64_t bp, uint64_t return_address)
{
    const uint64_t interrupted = IMAGINED_SP + LOADED + offsetof(ucontext_t, uc_mcontext.gregs);
    if (sp == interrupted + REG_RSP * sizeof(greg_t) &&
        return_address == interrupted + REG_RIP * sizeof(greg_t))
        return (struct frame_rule){.step = STEP_SIGNAL};

    struct frame_rule rule = {.step = STEP_UNKNOWN};
    int64_t offset = 0;
    if (return_address != sp - 8 + LOADED)
        return rule;
    if (words_from(IMAGINED_SP, sp, &offset))
        rule.step = STEP_FROM_SP;
    else if (words_from(IMAGINED_BP, sp, &offset))
        rule.step = STEP_FROM_BP;
    else if (words_from(IMAGINED_BP + LOADED, sp, &offset) && bp == IMAGINED_BP + LOADED)
        rule.step = STEP_REALIGNED;
    rule.offset = offset;

    int64_t depth = 0;
    if (bp == IMAGINED_BP)
        rule.bp_depth = RULE_BP_UNCHANGED;
    else if (words_from(bp - LOADED, sp, &depth) && depth > RULE_BP_LOST && depth < 1 << 13)
        rule.bp_depth = (uint64_t)depth;
    else
        rule.bp_depth = RULE_BP_LOST;
    return rule;
}

static void ask(struct question *question)
{
    unw_cursor_t cursor;
    if (libunwind.init_remote(&cursor, libunwind.space, question) != 0)
        return;
    int result = libunwind.step(&cursor);
    unw_word_t sp = 0;
    unw_word_t bp = 0;
    unw_word_t return_address = 0;
    if (result == 0 && question->has_information)
        question->rule.step = STEP_OUTERMOST;
    else if (result > 0 && libunwind.get_reg(&cursor, UNW_X86_64_RSP, &sp) == 0 &&
             libunwind.get_reg(&cursor, UNW_X86_64_RBP, &bp) == 0 &&
             libunwind.get_reg(&cursor, UNW_X86_64_RIP, &return_address) == 0)
        question->rule = deduce(sp, bp, return_address);
}

// The assembly finds the parameters in their registers.
__attribute__((naked, noinline)) static void
call_on_stack(__attribute__((unused)) struct question *question,
              __attribute__((unused)) void (*function)(struct question *),
              __attribute__((unused)) void *stack_top)
{
    __asm__("push %rbp; mov %rsp, %rbp; mov %rdx, %rsp; call *%rsi; leave; ret");
}

// libunwind needs more stack than a small thread can spare. No handler may run on the side stack.
struct frame_rule unwinder_learn(struct thread *thread, uintptr_t return_address,
                                 const void *eh_frame_header)
{
    struct question question = {return_address - 1, eh_frame_header};
    if (!thread->side_stack && !(thread->side_stack = memory_take(SIDE_STACK_BYTES)))
        return question.rule;
    int saved_errno = errno;
    unsigned long mask = raw_block_signals();
    inside_libunwind = true;
    call_on_stack(&question, ask, (char *)thread->side_stack + SIDE_STACK_BYTES);
    inside_libunwind = false;
    raw_restore_signals(mask);
    errno = saved_errno;
    return question.rule;
}

// Stand-ins for what libunwind imports. The program may be using the same copy.

static int refuse_pipe(int ends[2], int flags)
{
    return inside_libunwind ? -1 : pipe2(ends, flags);
}

static int skip_masking(int how, const sigset_t *mask, sigset_t *previous)
{
    return inside_libunwind ? 0 : sigprocmask(how, mask, previous);
}

static int note_mutex(pthread_mutex_t *mutex)
{
    for (size_t i = 0; i < MAX_LIBUNWIND_MUTEXES && libunwind_mutexes[i] != mutex; i++) {
        pthread_mutex_t *none = NULL;
        if (!libunwind_mutexes[i] &&
            atomic_compare_exchange_strong(&libunwind_mutexes[i], &none, mutex))
            break;
    }
    return pthread_mutex_lock(mutex);
}

static void *stand_in_for(const char *name, uintptr_t value, void *context)
{
    (void)value, (void)context;
    return strcmp(name, "pipe2") == 0                ? (void *)refuse_pipe
           : strcmp(name, "sigprocmask") == 0        ? (void *)skip_masking
           : strcmp(name, "pthread_mutex_lock") == 0 ? (void *)note_mutex
                                                     : NULL;
}

// Its mutexes guard only free lists, which are whole between any two stores.
void unwinder_recover_after_fork(void)
{
    for (size_t i = 0; i < MAX_LIBUNWIND_MUTEXES && libunwind_mutexes[i]; i++)
        pthread_mutex_init(libunwind_mutexes[i], NULL);
}

static unw_addr_space_t create_space(void *library)
{
    unw_accessors_t accessors = {find_procedure, put_unwind_info, find_dynamic_info, access_memory,
                                 access_register};
    unsigned long mask = raw_block_signals();
    inside_libunwind = true;
    unw_addr_space_t space = FIND(library, unw_create_addr_space)(&accessors, 0);
    if (space)
        FIND(library, unw_set_caching_policy)(space, UNW_CACHE_NONE);
    inside_libunwind = false;
    raw_restore_signals(mask);
    return space;
}

void unwinder_load(void)
{
    void *library = dlopen(LIBUNWIND_SONAME, RTLD_LAZY | RTLD_LOCAL);
    struct link_map *map = NULL;
    struct image image;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0 || !image_open(map, &image)) {
        dlerror();
        return;
    }
    image_rebind_imports(&image, stand_in_for, NULL);
    libunwind.init_remote = FIND(library, unw_init_remote);
    libunwind.step = FIND(library, unw_step);
    libunwind.get_reg = FIND(library, unw_get_reg);
    libunwind.search_table = FIND(library, UNW_OBJ(dwarf_search_unwind_table));
    libunwind.space = create_space(library);
}

bool unwinder_is_loaded(void)
{
    return libunwind.space != NULL;
}
