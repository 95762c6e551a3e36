// While a process waits for the recorder, its destructors have run, so none of its code may: not in
// another thread, and not in a signal handler. A parked thread may hold any lock, so what is left
// of the exit is done before the wait, and the process ends here.
#include "preload/life/ending.h"

#include "ledger/raw_syscall.h"
#include "preload/base/pages.h"
#include "preload/base/process.h"
#include "preload/life/exit_hold.h"
#include "preload/life/parking.h"
#include "preload/life/registration.h"
#include "preload/loader/image.h"
#include "preload/thread/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The C library exports these, but no header of its declares them.
void __cxa_finalize(void *object);
int __cxa_at_quick_exit(void (*handler)(void *unused, int status), void *object);
void _IO_list_lock(void);
void _IO_list_unlock(void);
extern FILE *_IO_list_all;

static void finish_exit(void)
{
    __cxa_finalize(NULL); // Handlers that are older than the agent's, such as a sanitizer's.
    // A stream is about to forget a buffer that setvbuf gave it, which would then look lost.
    _IO_list_lock();
    for (FILE *stream = _IO_list_all; stream; stream = stream->_chain)
        stream->_freeres_buf = stream->_IO_buf_base;
    _IO_list_unlock();
    fcloseall(); // The very function that exit() ends with.
}

static _Noreturn void hold_with_threads(int status, const struct exit_point *point)
{
    raw_block_signals();
    thread_mute();
    bool all_parked = parking_stop_others();
    ledger->exit_code = status & 0xff;
    exit_hold_publish(point);
    if (all_parked)
        registration_take_leave(true);
    for (;;)
        raw_syscall(SYS_exit_group, status);
}

// Discards signals that came during the wait: without tenure, the process would have ended first.
static void drop_signals(unsigned long which)
{
    while (raw_syscall(SYS_rt_sigtimedwait, &which, NULL, &(struct timespec){0}, sizeof which) >
           0) {
    }
}

static void hold_alone(enum exit_stage stage, const struct exit_point *point)
{
    unsigned long mask = raw_block_signals();
    exit_hold_publish(point);
    registration_take_leave(true);
    if (stage != EXIT_UNDER_WAY)
        drop_signals(~mask);
    raw_restore_signals(mask);
}

INTERNAL void note_exit_at(int status, enum exit_stage stage, const struct exit_point *point);
__attribute__((used)) void note_exit_at(int status, enum exit_stage stage,
                                        const struct exit_point *point)
{
    if (!process_is_monitored() || process_is_borrowed())
        return;
    ledger->exit_code = status & 0xff;
    ledger->ending = ENDING_EXIT;
    if (process.confined)
        return;
    bool holds = exit_hold_is_wanted();
    bool has_threads =
        holds && (stage == EXIT_UNDER_WAY ? parking_is_needed() : parking_may_be_needed());
    bool parks = has_threads && stage != EXIT_UNDER_WAY && parking_is_safe();
    if (parks && stage == EXIT_STREAMS_OPEN)
        finish_exit();
    if (parks)
        hold_with_threads(status, point);
    struct thread *previous = thread_mute();
    if (holds && !has_threads)
        hold_alone(stage, point);
    else
        registration_take_leave(false);
    thread_unmute(previous);
}

// Saves the registers before any compiled code can, in a frame that has no unused slots.
__asm__(ARCH_FUNCTION("ending_note", ARCH_CALL_SAVING("note_exit_at")));

static bool came_late;
static enum exit_stage last_stage = EXIT_STREAMS_OPEN;

static void at_exit(int status, void *unused __attribute__((unused)))
{
    ending_note(status, last_stage);
}

static void at_quick_exit_with(void *unused __attribute__((unused)), int status)
{
    ending_note(status, came_late ? EXIT_UNDER_WAY : EXIT_ALL_DONE);
}

// A handler that an attached agent registered at once would run before the program's. This one runs
// right after the destructors, so only a library's constructor can have registered a later one.
__attribute__((destructor)) static void watch_late(void)
{
    if (came_late)
        on_exit(at_exit, NULL);
}

static void note_on_exit(const Elf64_Rela *relocation __attribute__((unused)), const char *name,
                         void *unused __attribute__((unused)))
{
    if (strcmp(name, "on_exit") == 0)
        last_stage = EXIT_UNDER_WAY;
}

// Runs once, under the loader's lock.
static int look_for_older_handlers(struct dl_phdr_info *first __attribute__((unused)),
                                   size_t bytes __attribute__((unused)),
                                   void *unused __attribute__((unused)))
{
    struct image image;
    for (const struct link_map *map = image_of_program()->l_next; map; map = map->l_next)
        if (map != image_of_agent() && image_open(map, &image))
            image_visit_relocations(map, note_on_exit, NULL);
    return 1;
}

void ending_watch(void)
{
    static _Atomic bool watching;
    if (atomic_exchange(&watching, true))
        return;
    came_late = image_agent_came_late();
    if (came_late)
        dl_iterate_phdr(look_for_older_handlers, NULL);
    else
        on_exit(at_exit, NULL);
    __cxa_at_quick_exit(at_quick_exit_with, NULL);
}
