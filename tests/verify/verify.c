// Linked into a second libtenure.so, which compares every captured stack with what the C++
// runtime's unwinder finds. That shares no code with the agent's walk or its memos.
// The outcome reaches the test as warnings in the report.
#include "preload/loader/image.h"
#include "preload/stack/capture.h"
#include "preload/stack/frames.h"
#include "preload/stack/sites.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <unwind.h>

enum { MAX_REPORTS = 10 };

struct comparison {
    struct thread *thread;
    struct site_key site;
    uintptr_t first_address;
    uint32_t depth;
    uintptr_t differing_address;
};

static _Unwind_Reason_Code compare_frame(struct _Unwind_Context *context, void *argument)
{
    struct comparison *comparison = argument;
    int is_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted) + (uintptr_t)is_interrupted;
    if (address == comparison->first_address)
        comparison->first_address = 0;
    uint32_t frame = address && !comparison->first_address
                         ? frames_find(comparison->thread, address, &(struct frame_rule){0})->frame
                         : 0;
    if (!frame)
        return _URC_NO_REASON;
    if (comparison->depth == comparison->site.depth ||
        comparison->site.frames[comparison->depth] != frame) {
        comparison->differing_address = address;
        return _URC_END_OF_STACK;
    }
    return ++comparison->depth == LEDGER_MAX_DEPTH ? _URC_END_OF_STACK : _URC_NO_REASON;
}

void capture_verify(struct thread *thread, const uintptr_t *frame, uint32_t site)
{
    static PER_PROCESS _Atomic unsigned long compared;
    static PER_PROCESS _Atomic unsigned long differed;
    if (!site)
        return;
    int saved_errno = errno;
    uint32_t frames[LEDGER_MAX_DEPTH];
    struct comparison comparison = {thread, sites_key_of(journal_site(site), frames), frame[1]};
    _Unwind_Backtrace(compare_frame, &comparison);

    char text[256];
    if ((comparison.differing_address || comparison.depth != comparison.site.depth) &&
        differed++ < MAX_REPORTS) {
        struct dl_find_object found = {0};
        bool known = _dl_find_object((void *)comparison.differing_address, &found) == 0;
        snprintf(text, sizeof text, "stack differs at frame %u of %u: %s+%#lx", comparison.depth,
                 comparison.site.depth, known ? found.dlfo_link_map->l_name : "",
                 comparison.differing_address - (known ? found.dlfo_link_map->l_addr : 0));
        JOURNAL_WARN(thread, text);
    }
    unsigned long count = ++compared;
    if ((count & (count - 1)) == 0) {
        snprintf(text, sizeof text, "stacks compared: %lu", count);
        JOURNAL_WARN(thread, text);
    }
    errno = saved_errno;
}
