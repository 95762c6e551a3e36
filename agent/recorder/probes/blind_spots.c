#include "ledger/plan.h"
#include "recorder/probes/probes.h"
#include "recorder/symbols/names.h"
#include "support/follow.h"

static const struct loss_warning {
    const char *text;
    bool incomplete;
} loss_warnings[LOSS_COUNT] = {
    [LOSS_AGES] = {"The ledger filled up between observations, so some blocks look younger than "
                   "they are; use a shorter --tick"},
    [LOSS_DEPTH] =
        {"There were too many distinct stacks, so later ones were cut to their innermost "
         "frames; use --heap sampled to keep them whole"},
    [LOSS_SITES] = {"The table of sites was full, so some handles are counted without a stack; use "
                    "--heap sampled to see them",
                    true},
    [LOSS_BLOCKS] = {"The agent ran out of memory, so some heap blocks were not counted; raise the "
                     "program's memory limit or use --heap sampled",
                     true},
    [LOSS_HANDLES] =
        {"The table of handles was full, so some sockets, files or statements were not "
         "counted; fix the largest leak and record again",
         true},
    [LOSS_EVENTS] =
        {"The ledger was full, so some execs, exit statuses or warnings are missing; use "
         "a shorter --tick",
         true},
    [LOSS_THREADS] =
        {"The agent had no memory for a thread, so that thread's calls were not counted; "
         "raise the program's memory limit",
         true},
    [LOSS_CHILDREN] =
        {"A forked child could not reach the recorder and was not followed; check its "
         "limits on descriptors and memory, its sandbox and its network namespace",
         true},
    [LOSS_INHERITED] = {"The parent held more handles than a child copies, so some inherited ones "
                        "may not be counted; see the parent's report for them"},
    [LOSS_STOPPED] = {"The agent stopped counting, so figures are frozen from then on: the program "
                      "either sandboxed itself or left a hook midway, as a longjmp from a signal "
                      "handler does",
                      true},
    [LOSS_INTERRUPTED] = {"A signal handler interrupted the agent and then allocated, mapped or "
                          "switched stacks, so some of that thread's calls were not counted; keep "
                          "malloc, mmap and setcontext out of handlers",
                          true},
};

// The agent gives its own reason for what it has refused to patch.
static void warn_of_unpatched(struct process *process, const char *what, const char *unseen)
{
    g_autofree char *name = g_path_get_basename(process->program);
    process_warn(process, true, "%s is linked statically into %s: %s are not seen, because %s",
                 what, name, unseen,
                 process_was_attached(process)
                     ? "a running program cannot be patched; start it under tenure"
                     : "tenure does not know it, found no symbols for it, or had no recorder of "
                       "the program's own user or root; install the program's debug file, or link "
                       "a shared library");
}

bool blind_spots_report_linked_in(struct process *process)
{
    unsigned linked_in = 0;
    if (process->discarded || !process->loaded->program)
        return true;
    if (!names_linked_in(process, &linked_in))
        return false;
    uint32_t outcome = process->probes->status.linked_in;
    if (!(outcome & PLAN_SETTLED))
        return true;
    if (linked_in & LINKED_SQLITE && !(outcome & (PLAN_SQLITE_COUNTED | PLAN_SQLITE_REFUSED)))
        warn_of_unpatched(process, "SQLite", "its statements");
    if (process->heap_mode == HEAP_OFF || outcome & PLAN_ALLOCATOR_COUNTED ||
        !(linked_in & (LINKED_MALLOC | LINKED_OTHER_ALLOCATOR)))
        return true;
    if (!(outcome & PLAN_ALLOCATOR_REFUSED))
        warn_of_unpatched(process, "An allocator", "the heap blocks that it serves");
    process->heap_unseen = (linked_in & LINKED_MALLOC) && process->sites->allocations == 0;
    process->row_unsaved = true;
    return true;
}

static bool is_any_running(const struct run *run)
{
    bool running = false;
    for (guint i = 0; i < run->processes->len; i++)
        running |= process_is_running(run->processes->pdata[i]);
    return running;
}

// A pair that names no file has to be in the first process. The others may turn up until the end.
static void report_unfound_pairs(struct process *process)
{
    const struct ledger_status *status = &process->probes->status;
    const GPtrArray *pairs = process->settings->followed;
    process->run->followed |= status->followed;
    if (!pairs || !(status->linked_in & PLAN_SETTLED))
        return;
    bool is_first = process->run->is_standing
                        ? !process->forked && !process->parent && process->tick == 1
                        : process->pid == process->run->command;
    bool is_last = !process_is_running(process) && process->outcome.state != PROCESS_EXECED &&
                   !is_any_running(process->run);
    for (guint i = 0; i < pairs->len; i++) {
        const struct followed_pair *pair = pairs->pdata[i];
        if (pair->object ? is_last && !(process->run->followed >> i & 1)
                         : is_first && !((process->run->is_standing ? status->followed
                                                                    : process->run->followed) >>
                                             i &
                                         1))
            process_warn(process, true,
                         "%s/%s is not followed, because no function called %s was found in %s; "
                         "check its spelling, and that the file has symbols",
                         pair->acquire.name, pair->release.name, pair->acquire.name,
                         pair->object ?: "the program or its libraries");
    }
}

void blind_spots_report(struct process *process)
{
    if (process->discarded)
        return;
    for (size_t loss = 0; loss < LOSS_COUNT; loss++)
        if (process->probes->status.losses[loss])
            process_warn(process, loss_warnings[loss].incomplete, "%s", loss_warnings[loss].text);
    if (process->probes->status.damaged)
        process_warn(process, true,
                     "The program overwrote part of tenure's ledger, so its figures may be wrong; "
                     "look for a wild write, with AddressSanitizer or valgrind");
    if (process->probes->status.unmapped)
        process_warn(process, true,
                     "The recorder ran out of address space, so some handles were not counted; "
                     "raise the hard limit (ulimit -Hv)");
    report_unfound_pairs(process);
    if (process->tick == 1 || process->heap_unseen)
        blind_spots_report_linked_in(process);
}
