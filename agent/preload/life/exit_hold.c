#include "preload/life/exit_hold.h"

#include "ledger/raw_syscall.h"
#include "preload/base/bounds.h"
#include "preload/base/pages.h"
#include "preload/base/process.h"
#include "preload/handles/descriptors.h"
#include "preload/heap/block_map.h"
#include "preload/life/parking.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SCAN_HOLD_MS = 1000,
    INIT_HOLD_MS = 10000, // When PID 1 ends, the kernel kills the recorder too.
    FIRST_SLICE_MS = 2,
    LONGEST_SLICE_MS = 128,
    EXIT_CODE_BYTES = 48, // exit() only calls another function.
    EXIT_FRAME_WORDS = 24,
};

void exit_hold_arm(void)
{
    ledger->first_thread = pthread_self();
    ledger->hold_at_exit_ms = process.pid == 1 ? INIT_HOLD_MS : SCAN_HOLD_MS;
}

static bool has_allocated(void)
{
    // Starting a thread allocates, and the thread would keep running while the map is searched.
    if (parking_may_be_needed())
        return true;
    for (size_t i = 0; i < COUNT_OF(block_map_root.branches); i++)
        if (load_relaxed(&block_map_root.branches[i]))
            return true;
    return false;
}

static bool is_excused(void)
{
    uint32_t below_ms = ledger->excused_below_ms;
    struct timespec used = {0};
    return below_ms && raw_syscall(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &used) == 0 &&
           used.tv_sec * 1000 + used.tv_nsec / 1000000 < below_ms;
}

bool exit_hold_is_wanted(void)
{
    return ledger->hold_at_exit_ms &&
           (process.pid == 1 || descriptors_has_had_socket() ||
            (process.heap_mode == HEAP_EXACT && !is_excused() && has_allocated()));
}

// The unused slots of libc's exit frames still hold what the program left there, which is often the
// very pointer that it lost. All that counts in them is the registers, which are saved next to
// the return address into exit().
void exit_hold_publish(const struct exit_point *point)
{
    const uintptr_t *stack = point->stack;
    for (size_t i = 0; i < ARCH_SAVED_REGISTERS; i++)
        ledger->exit_registers[i] = point->registers[i];
    for (size_t depth = ARCH_SAVED_BELOW_RETURN; depth < EXIT_FRAME_WORDS; depth++) {
        const uintptr_t *slot = point->stack + depth;
        if ((uintptr_t)slot % ARCH_MIN_PAGE_BYTES < depth * sizeof *slot &&
            !bounds_probe((uintptr_t)slot))
            break;
        uintptr_t address = arch_unsigned_address(*slot);
        if (address - (uintptr_t)exit - 1 < EXIT_CODE_BYTES ||
            address - (uintptr_t)quick_exit - 1 < EXIT_CODE_BYTES) {
            for (size_t i = 0; i < ARCH_SAVED_BELOW_RETURN; i++)
                ledger->exit_registers[ARCH_SAVED_REGISTERS + i] = *(slot - 1 - i);
            stack = arch_exit_stack(slot);
            break;
        }
    }
    ledger->exit_stack = (uintptr_t)stack;
    ledger->exit_thread = (int32_t)raw_syscall(SYS_gettid);
}

bool recorder_may_answer(int connection)
{
    struct ucred peer = {0};
    raw_syscall(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer,
                &(socklen_t){sizeof peer});
    pid_t recorder = peer.pid;
    if (recorder <= 0)
        return true;
    char path[32] = "";
    char *start = memcpy(path + sizeof path - sizeof "/stat", "/stat", sizeof "/stat");
    for (pid_t digits = recorder; digits > 0; digits /= 10)
        *--start = (char)('0' + digits % 10);
    static const char folder[] = {'/', 'p', 'r', 'o', 'c', '/'};
    start = memcpy(start - sizeof folder, folder, sizeof folder);
    char text[64] = "";
    long file = raw_syscall(SYS_openat, AT_FDCWD, start, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return raw_syscall(SYS_kill, recorder, 0) != -ESRCH;
    raw_syscall(SYS_read, file, text, sizeof text - 1);
    raw_syscall(SYS_close, file);
    const char *name_end = strrchr(text, ')');
    return !name_end || !name_end[1] || !strchr("TZX", name_end[2]);
}

void exit_hold_wait(int connection, const struct control_request *request)
{
    bool waiting = raw_syscall(SYS_sendto, connection, request, sizeof *request, MSG_NOSIGNAL) > 0;
    for (uint32_t waited_ms = 0, slice_ms = FIRST_SLICE_MS; waiting; waited_ms += slice_ms) {
        uint32_t hold_ms = ledger->hold_at_exit_ms;
        if (waited_ms >= hold_ms ||
            (waited_ms && process.pid != 1 && !recorder_may_answer(connection)))
            break;
        if (waited_ms && slice_ms < LONGEST_SLICE_MS)
            slice_ms *= 2;
        struct timespec timeout = {0, slice_ms * 1000000L};
        raw_syscall(SYS_futex, &ledger->hold_at_exit_ms, FUTEX_WAIT, hold_ms, &timeout);
    }
}
