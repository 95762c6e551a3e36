// The one model under every command, screen and export. Including this header gives all of it.
//
//   model -> processes -> samples, limits, warnings
//                      -> sites -> stack, cohorts, history, handles
//         -> findings  -> the sites that make up one leak, in any number of processes
//
// Opening reads only the processes. The rest is read on request, each part in one transaction, and
// no transaction is left open, so a slow reader never holds up the recorder. Unless a comment says
// otherwise the model owns what it returns, until model_refresh reports a change.
//
// Times named *_at are microseconds since 1970. An unknown number is UNKNOWN and an unknown text
// NULL. Texts are valid UTF-8, but come from the monitored program: see text/terminal.h.
// Nothing here is thread-safe.
#pragma once

#include "model/finding.h"
#include "model/memory.h"
#include "model/process.h"
#include "model/selection.h"
#include "model/site.h"
#include "model/stack.h"
#include "model/target.h"
#include "support/error.h"

struct model;

// A target is a pid, FILE, FILE:PID or a directory of recordings. `targets` ends with NULL; none at
// all means the newest recording in the current directory. A live recorder is first asked to commit
// what has happened so far. It is an error if no process matches. `selection` may be NULL, and
// otherwise must outlive the model.
struct model *model_open(const char *const *targets, const struct selection *selection,
                         GError **error);

// The same for a command that goes on to model_conclude, and needs few processes' sites after that.
// Of many recordings, each is judged while it is open, which saves opening it again.
struct model *model_open_to_conclude(const char *const *targets, const struct selection *selection,
                                     GError **error);

// The same for a server, which starts with nothing and takes in recordings as they appear.
struct model *model_new(const struct selection *selection);
bool model_add(struct model *model, const struct target *target, GError **error);

void model_free(struct model *model);
typedef struct model Model; // For g_autoptr.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

// Of struct process, by recording and then in the order that they started. A process keeps its
// address for as long as its recording is in the model.
const GPtrArray *model_processes(const struct model *model);

// The process to follow when a command shows only one: of those that the target names, the busiest
// that is running, else the busiest. NULL only if there are no processes.
struct process *model_main_process(const struct model *model);
struct process *processes_main(const GPtrArray *processes);

// Narrows the model, until it next changes, to the last process that had `pid` and its descendants.
// Returns that process's last image. If there is none, all stay and the main process is returned.
struct process *model_keep_family(struct model *model, int pid);

// Narrows the model likewise, to the processes in a set.
void model_keep_only(struct model *model, GHashTable *processes);

// Takes in new processes and observations. It costs microseconds when there are none. If it sets
// `changed`, the findings, and the samples and sites of each process that moved on, are gone.
bool model_refresh(struct model *model, bool *changed, GError **error);

// Whether many of its processes have been deleted from their recordings. Only a new model is rid of
// them.
bool model_is_littered(const struct model *model);

// Shows every process as it was at `at`, or as it is now for zero. All that was loaded is gone.
bool model_set_moment(struct model *model, int64_t at, GError **error);

struct conclusion {
    GPtrArray *findings;          // Of struct finding, the gravest first.
    GPtrArray *growing;           // The same, for steady growth with neither proof nor weight.
    GPtrArray *notes;             // Sentences on what needs no action, such as a block lost once.
    int64_t sites[VERDICT_COUNT]; // The selected sites that hold anything, by verdict.
    int64_t leaks;                // Findings, by verdict.
    int64_t suspects;
    int64_t distressed; // Processes.
    int64_t rising;     // Sites worth watching.
    int64_t suppressed_sites;
    // Why finding no leak would prove nothing: sentences, such as that a recorder was killed or
    // that a program ended too soon to judge. Empty if "no leaks" can be believed.
    GPtrArray *doubts;
    const char *unseen; // A runtime's heap of which nothing can be said, such as "Go's heap".
};

// Judges every process. With very many sites in all, it sheds each process as it goes: call
// process_load_sites again before using a process's sites.
const struct conclusion *model_conclude(struct model *model, GError **error);

// Stacks and histories are read on demand, and come back empty if that fails. This reports the
// first such failure: call it before trusting output that used them.
bool model_check(struct model *model, GError **error);
