// The signal is the one with which glibc has every thread change its user, so no program can block
// or catch it through the C library. Its handler never returns, so no call is seen to fail with
// EINTR. It is sent to the process, not to a thread: that needs no list of threads, and reaches
// those that are still being born.
#include "preload/life/parking.h"

#include "ledger/parked.h"
#include "ledger/raw_syscall.h"
#include "preload/base/bounds.h"
#include "preload/base/pages.h"
#include "preload/base/process.h"
#include "preload/thread/thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

enum {
    PARKING_SIGNAL = 33,
    USUAL_REGISTER_BYTES = 5 << 10, // Wide vectors take more, and the kernel then says so.
    HANDLER_BYTES = 1 << 10,
    FIRST_NAP_NS = 100000,
    LAST_NAP_NS = 128000000,
    // Without /proc, all threads are taken to be parked once none has arrived for this long.
    BLIND_NAP_NS = 3000000,
};

#define SIGNAL_BIT(number) (1UL << ((number)-1))
// A parked thread leaves SIGSTKFLT unblocked, which tells it from one that has blocked everything.
#define PARKED_MASK (~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGSTKFLT)))

// In order of how bad they are.
enum progress { ALL_PARKED, SOME_ON_THEIR_WAY, SOME_BLOCKING, SOME_OUT_OF_REACH };

static PER_PROCESS _Atomic bool has_begun;
static PER_PROCESS _Atomic int32_t parked_count;

static _Noreturn void sleep_for_good(void)
{
    for (;;)
        raw_syscall(SYS_futex, &(uint32_t){0}, FUTEX_WAIT_PRIVATE, 0);
}

static void signal_one_more(void)
{
    raw_syscall(SYS_kill, process.pid, PARKING_SIGNAL);
}

static void park(int signal __attribute__((unused)), siginfo_t *info __attribute__((unused)),
                 void *context)
{
    signal_one_more();
    raw_restore_signals(PARKED_MASK); // The thread may have had SIGSTKFLT blocked.
    struct parked_thread self = {ledger->parked_threads, raw_syscall(SYS_gettid),
                                 arch_describe_thread(context)};
    while (!atomic_compare_exchange_weak(&ledger->parked_threads, &self.next, (uintptr_t)&self)) {
    }
    parked_count++;
    raw_syscall(SYS_futex, &parked_count, FUTEX_WAKE_PRIVATE, 1);
    sleep_for_good();
}

static bool park_on(int signal)
{
    enum { HAS_RESTORER = 0x04000000 };
    // If a thread's alternate stack is too small or gone, the kernel tries SIGSEGV instead.
    unsigned long stack = signal == SIGSEGV ? 0 : SA_ONSTACK;
    struct {
        void (*handler)(int signal, siginfo_t *info, void *context);
        unsigned long flags;
        void (*restorer)(void);
        unsigned long mask;
    } action = {park, SA_SIGINFO | stack | HAS_RESTORER, sleep_for_good, PARKED_MASK};
    return raw_syscall(SYS_rt_sigaction, signal, &action, NULL, sizeof action.mask) == 0;
}

// -1 without /proc. The folder has a link for each thread, and two more.
static int32_t count_others(void)
{
    struct stat folder = {0};
    long failure = raw_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &folder);
    return failure || folder.st_nlink < 3 ? -1 : (int32_t)folder.st_nlink - 3;
}

bool parking_may_be_needed(void)
{
    return !__libc_single_threaded;
}

bool parking_is_needed(void)
{
    return parking_may_be_needed() && count_others() != 0;
}

static unsigned long read_hexadecimal(const char *text)
{
    unsigned long number = 0;
    for (; *text >= '0'; text++)
        number = number << 4 | (unsigned long)(*text <= '9' ? *text - '0' : *text - 'a' + 10);
    return number;
}

static void read_about(long folder, const char *id, const char *name, char *text, size_t bytes)
{
    char path[32];
    memcpy(mempcpy(path, id, strnlen(id, sizeof path / 2)), name, strlen(name) + 1);
    long file = raw_syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC);
    long length = raw_syscall(SYS_read, file, text, bytes - 1);
    raw_syscall(SYS_close, file);
    text[length > 0 ? length : 0] = '\0';
}

// A thread that sleeps near the end of its stack would die of any signal.
static enum progress room_of(long folder, const char *id)
{
    char call[256]; // Its last two words are the stack pointer and the program counter.
    read_about(folder, id, "/syscall", call, sizeof call);
    const char *last = strrchr(call, ' ');
    const char *word = last ? memrchr(call, 'x', last - call) : NULL;
    uintptr_t stack = word ? read_hexadecimal(word + 1) : 0;
    size_t room = MAX(getauxval(AT_MINSIGSTKSZ), USUAL_REGISTER_BYTES) + HANDLER_BYTES;
    for (uintptr_t at = stack - room; stack && at < stack; at += ARCH_MIN_PAGE_BYTES)
        if (!bounds_probe(at))
            return SOME_OUT_OF_REACH;
    return ALL_PARKED;
}

static enum progress progress_of(long folder, const char *id)
{
    static char status[8192];
    read_about(folder, id, "/status", status, sizeof status);
    const char *blocked = strstr(status, "\nSigBlk:\t");
    // io_uring's workers never leave the kernel.
    if (!blocked || strstr(status, "\nState:\tZ") || strstr(status, "Name:\tiou-"))
        return ALL_PARKED;
    unsigned long mask = read_hexadecimal(blocked + strlen("\nSigBlk:\t"));
    if (mask == PARKED_MASK)
        return strstr(status, "\nState:\tS") ? ALL_PARKED : SOME_ON_THEIR_WAY;
    if (!(mask & SIGNAL_BIT(PARKING_SIGNAL)))
        return SOME_ON_THEIR_WAY;
    // glibc itself blocks it for a moment, as when a thread starts, but does not sleep then.
    return strstr(status, "\nState:\tS") ? SOME_OUT_OF_REACH : SOME_BLOCKING;
}

static enum progress survey(enum progress (*look_at)(long folder, const char *id))
{
    _Alignas(struct dirent64) char entries[512] = "";
    char self[64] = "";
    raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/thread-self", self, sizeof self - 1);
    long folder = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
    enum progress worst = folder < 0 ? SOME_ON_THEIR_WAY : ALL_PARKED;
    for (long got; (got = raw_syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < got;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            bool is_other = *entry->d_name != '.' && strcmp(entry->d_name, basename(self)) != 0;
            enum progress progress = is_other ? look_at(folder, entry->d_name) : ALL_PARKED;
            // It may have entered the handler while the kernel was writing its status.
            if (progress == SOME_OUT_OF_REACH)
                progress = look_at(folder, entry->d_name);
            worst = progress > worst ? progress : worst;
            at += entry->d_reclen;
        }
    }
    raw_syscall(SYS_close, folder);
    return worst;
}

bool parking_is_safe(void)
{
    return survey(room_of) != SOME_OUT_OF_REACH;
}

// Returns once `wanted` are parked, or none has come for a whole nap.
static void await_arrivals(int32_t wanted, long nap_ns)
{
    for (int32_t seen; (seen = parked_count) < wanted;) {
        raw_syscall(SYS_futex, &parked_count, FUTEX_WAIT_PRIVATE, seen,
                    &(struct timespec){.tv_nsec = nap_ns});
        if (parked_count == seen)
            return;
    }
}

bool parking_stop_others(void)
{
    if (atomic_exchange(&has_begun, true)) {
        raw_restore_signals(~SIGNAL_BIT(PARKING_SIGNAL));
        sleep_for_good();
    }
    // The exit would have ended them all at once, so one that crashes before its turn is parked
    // too.
    static const int crashes[] = {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        park_on(crashes[i]);
    if (!park_on(PARKING_SIGNAL))
        return false;
    // Every microsecond counts, so the agent's own figure comes before that of /proc.
    int32_t sent = 0;
    for (; sent == 0 || sent + 1 < (int32_t)process_thread_count; sent++)
        signal_one_more();
    int32_t others = count_others();
    for (; sent < others; sent++)
        signal_one_more();
    if (others < 0) {
        await_arrivals(INT32_MAX, BLIND_NAP_NS);
        return true;
    }
    enum progress progress = SOME_ON_THEIR_WAY;
    for (long nap_ns = FIRST_NAP_NS; nap_ns <= LAST_NAP_NS; nap_ns *= 2) {
        await_arrivals(others, nap_ns);
        int32_t parked = parked_count;
        others = count_others();
        progress = parked == others ? ALL_PARKED : survey(progress_of);
        if (progress == ALL_PARKED || progress == SOME_OUT_OF_REACH)
            break;
        signal_one_more();
    }
    // One that is still on its way is held up in the kernel, and will find the signal there.
    return progress <= SOME_ON_THEIR_WAY;
}
