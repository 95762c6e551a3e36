// A pool that hands out parts of one array, through functions of awkward shapes. Each scenario_*
// keeps three items and gives back the rest, and checks that its calls work as they should.
#include <stdarg.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "host.h"

#define APART __attribute__((noinline, weak))

enum { ITEMS = 1000 };
static long items[ITEMS];
static long *spare[ITEMS];
static int spare_count, used;

static inline __attribute__((always_inline)) long *pop(void)
{
    return spare_count ? spare[--spare_count] : &items[used++];
}

APART long *item_alloc(void)
{
    return pop();
}

APART void item_free(long *item)
{
    spare[spare_count++] = item;
}

// The same numbers come from each pool.
APART long slot_take(int *pool, size_t bytes)
{
    return bytes ? ++*pool : -1;
}

APART void slot_give(int unused, long slot, int *pool)
{
    CHECK(unused == 7 && slot <= *pool);
}

APART int thing_open(int fails, long **thing)
{
    *thing = pop();
    return fails;
}

APART long *wide_alloc(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += (double)va_arg(arguments, long) * va_arg(arguments, double);
    va_end(arguments);
    long *item = pop();
    *item = (long)sum;
    return item;
}

// The compiler sees that these leave most registers alone, and keeps its own values there.
__attribute__((noinline)) static long *leaf_alloc(void)
{
    return pop();
}

__attribute__((noinline)) static void leaf_free(long *item)
{
    spare[spare_count++] = item;
}

void inlined_free(long *item)
{
    spare[spare_count++] = item;
}

void wrapped_free(long *item)
{
    item_free(item);
}

static volatile int ten = 10;
#define TEN_TIMES for (int i = 0, rounds = ten; i < rounds; i++)

APART void scenario_plain(void)
{
    TEN_TIMES
    {
        long *item = item_alloc();
        if (i >= 3)
            item_free(item);
    }
}

APART void scenario_pools(void)
{
    static int first, second;
    TEN_TIMES
    {
        long slot = slot_take(&first, i ? 100 : 0);
        slot_give(7, i >= 4 ? slot : 0, &first);
    }
    TEN_TIMES slot_give(7, slot_take(&second, 1), &second);
}

APART void scenario_stored(void)
{
    TEN_TIMES
    {
        long *thing = NULL;
        if (thing_open(i > 5, &thing) == 0 && i >= 3)
            item_free(thing);
    }
}

APART void scenario_wide(void)
{
    TEN_TIMES
    {
        long *item = wide_alloc(10, 1L, 1., 2L, 2., 3L, 3., 4L, 4., 5L, 5., 6L, 6., 7L, 7., 8L, 8.,
                                9L, 9., 10L, 10.);
        CHECK(*item == 385);
        if (i >= 3)
            item_free(item);
    }
}

APART void scenario_registers(void)
{
    double x = ten, y = x * 2;
    long a = ten, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6, h = a + 7;
    TEN_TIMES
    {
        long *item = leaf_alloc();
        x += y, a += b, b += c, c += d, d += e, e += f, f += g, g += h, h += i;
        if (i >= 3)
            leaf_free(item);
        y += 1;
    }
    printf("%g %g %ld %ld %ld %ld %ld %ld %ld %ld\n", x, y, a, b, c, d, e, f, g, h);
}

APART void scenario_coroutine(void)
{
    for (volatile int i = 0; i < 3; i = i + 1)
        item_alloc();
}

// Nothing can be read just above its stack.
static void run_coroutine(void)
{
    enum { BYTES = 128 << 10 };
    char *stack = mmap(NULL, 2 * BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(stack, BYTES, PROT_READ | PROT_WRITE) == 0);
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = BYTES};
    callee.uc_link = &caller;
    makecontext(&callee, scenario_coroutine, 0);
    swapcontext(&caller, &callee);
}

APART void scenario_child(void)
{
    for (volatile int i = 0; i < 3; i = i + 1)
        item_alloc();
}

int main(void)
{
    scenario_plain();
    scenario_pools();
    scenario_stored();
    scenario_wide();
    scenario_registers();
    run_coroutine();
    inlined_free(pop());
    wrapped_free(pop());
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        scenario_child();
        exit(0);
    }
    expect_success(child);
    return 0;
}
