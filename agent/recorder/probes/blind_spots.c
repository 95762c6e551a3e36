#include "recorder/probes/probes.h"
#include "recorder/symbols/names.h"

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
                        "are not listed; see the parent's report for them"},
    [LOSS_STOPPED] = {"The agent stopped counting, so figures are frozen from then on: the program "
                      "either sandboxed itself or left a hook midway, as a longjmp from a signal "
                      "handler does",
                      true},
    [LOSS_INTERRUPTED] = {"A signal handler interrupted the agent and then allocated, mapped or "
                          "switched stacks, so some of that thread's calls were not counted; keep "
                          "malloc, mmap and setcontext out of handlers",
                          true},
};

bool blind_spots_report_linked_in(struct process *process)
{
    unsigned linked_in = 0;
    if (process->discarded || !process->loaded->program)
        return true;
    if (!names_linked_in(process, &linked_in))
        return false;
    g_autofree char *name = g_path_get_basename(process->program);
    if (linked_in & LINKED_SQLITE)
        process_warn(process, true,
                     "SQLite is linked statically into %s: its statements are not seen; link it "
                     "against libsqlite3.so",
                     name);
    if (process->heap_mode == HEAP_OFF || !(linked_in & (LINKED_MALLOC | LINKED_OTHER_ALLOCATOR)))
        return true;
    process_warn(
        process, true,
        "An allocator is linked statically into %s: the heap blocks that it serves are not "
        "seen; link the allocator as a shared library, or use the C library's",
        name);
    process->heap_unseen = (linked_in & LINKED_MALLOC) && process->sites->allocations == 0;
    process->row_unsaved = true;
    return true;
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
    if (process->tick == 1 || process->heap_unseen)
        blind_spots_report_linked_in(process);
}
