// How a language's runtime joins the agent. Each lives in agent/runtimes/NAME/, whose hooks/ are
// linked into libtenure.so and call runtime_start once they have found it running.
//
//   Finding it           A LIBRARY_HOOK or, if it may be linked into the program, RUNTIME_FINDER.
//   Frames               The functions below, with frames_add_named and sites_intern.
//   Objects and handles  services/services.h. An object's type is its site's acquirer.
//   Its clean-up         handles/clean_up.h.
//   Limits and counters  ledger_runtime, which the runtime's recorder/ reads.
//   Advice               The services' `warn` for what is unseen. The viewer has the rest.
#pragma once

#include "ledger/kind.h"
#include "ledger/ledger.h"
#include "preload/base/base.h"

struct image;
struct thread;

// The functions are called inside the gate, with no lock held, and keep errno.
struct runtime {
    enum runtime_id id;
    bool survives_fork;

    // Returns the site to use for `site`, which was captured at `frame`: as a rule, one that has
    // the runtime's frames after or among its own. It may leave the gate to wait, and enter it
    // again.
    uint32_t (*continue_site)(struct thread *thread, const uintptr_t *frame, enum kind kind,
                              uint32_t site);

    // Optional, and called for every allocation. A well mixed hash of all but `site` that decides
    // the above, which is then asked only once for each pair. Zero if it has nothing to add.
    uint64_t (*stack_key)(struct thread *thread, uint32_t site);

    // Optional. Whether a write to a socket from that site is to leave it no last-use stack.
    bool (*skips_use)(uint32_t socket_site, uint32_t tick);

    // The rest is the agent's.
    struct runtime *next;
    bool is_listed;
    _Atomic bool is_running;
    uint64_t heap_limit;
    uint64_t counters;
};

// Those that have started. A process may have several, as PyLucene does.
INTERNAL _Atomic(struct runtime *) runtime_list;

// Has `find` shown each object that is loaded, before its constructors run. That is outside the
// gate and under the loader's lock. `module` is the object's number: see modules.h.
typedef void runtime_finder(const struct image *image, uint32_t module);
#define RUNTIME_FINDER(find) \
    static runtime_finder *const row_##find __attribute__((section("tenure_finders"), used)) = find
INTERNAL runtime_finder *const __start_tenure_finders[];
INTERNAL runtime_finder *const __stop_tenure_finders[];

// See ledger_runtime for the arguments. The process is monitored. It may start again once ended.
void runtime_start(struct runtime *runtime, uint64_t heap_limit, const void *counters);

// It is tearing itself down, and the process with it. Nothing more is asked of it, and ticks stop.
void runtime_finalise(struct runtime *runtime);

// For the agent. The first is called once a process has its ledger.
void runtime_inherit(void);
uint32_t runtime_continue_site(struct thread *thread, const uintptr_t *frame, enum kind kind,
                               uint32_t site);
bool runtime_skips_use(uint32_t socket_site, uint32_t tick);
