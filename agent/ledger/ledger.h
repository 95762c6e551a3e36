// The ledger: memory that one monitored process writes and the recorder reads.
//
// It is a sparse memfd of 4 KiB pages. Page 0 is the header; all zeros is a valid, empty ledger.
// The agent claims a page, sets it up, and publishes it by storing `state` with release order.
// It then appends to the page and publishes each addition by storing `used`, again with release
// order. A writer that dies therefore leaves only whole additions, at most one counter pair half
// updated, and perhaps a row whose sequence is odd.
//
// Ticks. The recorder begins observation N by storing N in `tick`. A thread that sees a new tick
// seals its cell pages and claims fresh ones, so the pages stamped below N stop changing, but for
// calls in flight: together they are the heap at one instant. Cells only grow. An idle thread
// never seals its pages, so the recorder folds the difference from what it last read. It gives
// sealed pages back through `free_pages`.
//
// A buggy program can write anything here. The recorder checks all that it reads.
#pragma once

#include "arch/arch.h"
#include "ledger/demand.h"
#include "ledger/walks.h"
#include "ledger/watch.h"

#include <stdatomic.h>
#include <stdint.h>

enum {
    LEDGER_PAGE_BYTES = 4096,
    LEDGER_PAGE_HEADER_BYTES = 64,
    LEDGER_PAYLOAD_BYTES = LEDGER_PAGE_BYTES - LEDGER_PAGE_HEADER_BYTES,
    LEDGER_MAX_PAGES = 1 << 20,
    LEDGER_MAX_MODULES = 1 << 14,
    LEDGER_MAX_FRAMES = 1 << 20,
    LEDGER_MAX_SITES = 1 << 21,
    LEDGER_RUNTIME_FIGURES = 8,
    LEDGER_MAX_REGIONS = 184,
    LEDGER_EXIT_REGISTERS = 2 * ARCH_SAVED_REGISTERS,
    // Reports show 64 frames, after dropping up to two of `operator new`.
    LEDGER_MAX_DEPTH = 66,
    // Stands for any return address outside every module: code that a JIT compiler wrote.
    LEDGER_FRAME_GENERATED = 1,
    // With `--heap sampled`, blocks of this size and above are all counted.
    LEDGER_SAMPLE_BYTES = 1 << 19,
};

// What the agent could not record. Each counts occurrences.
enum ledger_loss {
    LOSS_AGES,        // No cell was to be had: see ledger_site.ageless_count.
    LOSS_DEPTH,       // Too many sites: a new stack was cut to its innermost frames.
    LOSS_SITES,       // No room for a site: it was counted under the overflow site.
    LOSS_BLOCKS,      // No memory for the pointer map: a block was not counted.
    LOSS_HANDLES,     // No room for a row: a handle was not counted.
    LOSS_EVENTS,      // No room for an event.
    LOSS_THREADS,     // No memory for a thread's state: its call was not counted.
    LOSS_CHILDREN,    // A forked child could not register.
    LOSS_INHERITED,   // The parent held more handles than a child copies.
    LOSS_STOPPED,     // Counting has stopped: a hook never finished, or seccomp forbids it.
    LOSS_INTERRUPTED, // A signal handler used the heap while its thread was inside a hook.
    LOSS_COUNT
};

enum ledger_ending {
    ENDING_NONE,
    ENDING_EXIT, // `exit_code` is set. Other threads may still be running.
    ENDING_EXEC, // An exec is under way or has succeeded; a failed one restores ENDING_NONE.
};

struct ledger_region {
    _Atomic uint64_t start;
    _Atomic uint64_t bytes;
};

// One for each folder of agent/runtimes/.
enum runtime_id { RUNTIME_JVM, RUNTIME_PYTHON, RUNTIME_COUNT };

enum runtime_state { RUNTIME_ABSENT, RUNTIME_RUNNING, RUNTIME_FINALISING };

struct ledger_runtime {
    _Atomic uint32_t state;                           // Stored last.
    _Atomic uint64_t heap_limit;                      // In bytes, or zero if its objects have none.
    _Atomic uint64_t counters;                        // The address of its own statistics, or zero.
    _Atomic uint64_t figures[LEDGER_RUNTIME_FIGURES]; // Its folder says what they are.
    struct ledger_walks walks;
    struct ledger_exhaustion exhaustion;
};

struct ledger_header {
    // Written by the recorder.
    _Atomic uint32_t tick;
    _Atomic uint32_t watch; // See watch.h. The agent reads both as one word.
    _Atomic uint32_t outage_ms;
    // While nonzero, a process that exits sends REQUEST_EXITING and waits, on this futex, for at
    // most that many milliseconds. The agent sets it at registration. The recorder may raise it,
    // and lets the process go by storing zero and waking it.
    _Atomic uint32_t hold_at_exit_ms;
    // A process that has used less CPU time than this does not wait for its heap to be scanned.
    _Atomic uint32_t excused_below_ms;

    // A stack of free pages, linked by `next_free`: the recorder pushes and the agent pops. The
    // low half is the top page or zero; the high half counts changes, against ABA.
    _Alignas(64) _Atomic uint64_t free_pages;

    // Written by the agent.
    _Alignas(64) _Atomic uint32_t last_page; // No page above it has been claimed.
    _Atomic uint32_t ending;
    _Atomic int32_t exit_code;
    _Atomic uint32_t children_started; // Raised before each fork or spawn.
    _Atomic uint64_t losses[LOSS_COUNT];
    _Atomic uint64_t block_map; // Address of the pointer map's root: see block_map_layout.h.
    struct ledger_runtime runtimes[RUNTIME_COUNT];
    _Atomic uint64_t first_thread; // Its pthread_t, next to which its TLS lies.
    // The thread that waits at its exit: its id, the lowest address that the program's own frames
    // use, and what they may have in registers.
    _Atomic int32_t exit_thread;
    _Atomic uint64_t exit_stack;
    _Atomic uint64_t exit_registers[LEDGER_EXIT_REGISTERS];
    _Atomic uint64_t parked_threads; // The others: see parked.h.
    _Atomic uint32_t linked_in;      // See enum plan_outcome,
    _Atomic uint32_t followed;       // and plan.followed.
    _Atomic uint32_t region_count;
    _Atomic uint32_t has_wide_blocks; // Some have lain beyond the root that `block_map` names.
    struct ledger_region regions[LEDGER_MAX_REGIONS];    // The agent's private memory.
    _Alignas(64) _Atomic uint32_t demands[DEMAND_POOLS]; // Each is a union demand.
};
_Static_assert(sizeof(struct ledger_header) <= LEDGER_PAGE_BYTES, "the header is one page");

enum ledger_page_state { PAGE_FREE, PAGE_OPEN, PAGE_SEALED };

enum ledger_page_type {
    PAGE_CELLS = 1,   // `used` counts cells. Freed once sealed and folded.
    PAGE_DEFINITIONS, // `used` counts bytes of records. Never freed: the agent reads them too.
    PAGE_EVENTS,      // `used` counts bytes of records. Freed once sealed and read.
    PAGE_ROWS,        // Rows of `row_bytes`, as many as fit. Never sealed or freed.
};

struct ledger_page {
    _Atomic uint32_t state;
    _Atomic uint32_t used;
    _Atomic uint32_t next_free;
    // PAGE_ROWS: the agent stores 1 after each change; the recorder swaps in 0 before it reads.
    _Atomic uint32_t changed;
    uint32_t type;
    uint32_t tick; // PAGE_CELLS: the tick during which all its changes happened.
    uint32_t row_bytes;
    _Alignas(LEDGER_PAGE_HEADER_BYTES) unsigned char payload[LEDGER_PAYLOAD_BYTES];
};
_Static_assert(sizeof(struct ledger_page) == LEDGER_PAGE_BYTES, "pages are fixed in size");

// What one thread did to one cohort during one tick. Changes commute, so a block that another
// thread frees is simply released in that thread's cell. `birth` may already be rounded down to
// its span. For a labelled kind, cells give only `acquired`: its live handles are the rows.
struct ledger_cell {
    uint32_t site;
    uint32_t birth;
    // The most that acquired_bytes - released_bytes has been. It is a lower bound on the site's
    // peak unless another thread released members of the cohort in the same tick.
    _Atomic int64_t peak_bytes;
    _Atomic uint64_t acquired;
    _Atomic uint64_t acquired_bytes;
    _Atomic uint64_t released;
    _Atomic uint64_t released_bytes;
};
_Static_assert(sizeof(struct ledger_cell) == 48, "cell layout");
enum { LEDGER_CELLS_PER_PAGE = LEDGER_PAYLOAD_BYTES / sizeof(struct ledger_cell) };

enum ledger_row_flags {
    ROW_INHERITED = 1,   // Copied from the parent at fork.
    ROW_DESCRIPTOR = 2,  // `key` is a descriptor number.
    ROW_FINISHED = 4,    // A thread that has ended and awaits its join.
    ROW_COLLECTED = 8,   // A runtime's object that was collected while open.
    ROW_WAITING = 16,    // A lease whose request has had no reply yet.
    ROW_REACHED = 32,    // A runtime's object that was found reachable.
    ROW_KEEPS_NAME = 64, // A file that was opened by name, and not deleted at once.
    ROW_FOLLOWED = 128,  // A lease of --follow.
};

// A temporary file loses its name sooner than this.
enum { LEDGER_NAMED_NS = 100000000 };

enum ledger_label_format {
    LABEL_TEXT,
    // SQL is raw and perhaps cut short. The recorder removes its literals: see sql_tokens.h.
    LABEL_SQL, // Of an unknown dialect.
    LABEL_SQL_MYSQL,
    LABEL_SOCKET, // A ledger_socket_label.
    LABEL_SQL_SQLITE,
    LABEL_SQL_POSTGRESQL,
};

// One labelled handle. The agent makes `sequence` odd, writes the row, then makes it even again;
// a copy is whole if the sequence was even and the same before and after. Rows are reused.
struct ledger_row {
    _Atomic uint32_t sequence;
    uint8_t kind; // KIND_NONE while vacant.
    uint8_t flags;
    uint8_t label_format;
    uint8_t family; // With `scope` and `key`, the agent's name for the handle.
    uint32_t site;
    uint32_t birth;
    uint64_t born_ns; // CLOCK_MONOTONIC_COARSE, in the process's time namespace.
    uint64_t key;     // Pointers are stored inverted, so that a scan finds none here.
    uint64_t scope;
    uint64_t bytes;
    // The stack that last wrote to a socket, or zero, and when. Changed outside the sequence.
    _Atomic uint32_t use_site;
    _Atomic uint32_t use_tick;
    uint32_t label_bytes;
    // In the process's own pid namespace: a thread's, once it has started, or a socket's last
    // writer.
    uint32_t thread_id;
    unsigned char label[];
};
_Static_assert(sizeof(struct ledger_row) == 64, "row layout");

enum ledger_socket_role {
    SOCKET_FRESH,
    SOCKET_BOUND,
    SOCKET_LISTENING,
    SOCKET_CONNECTED,
    SOCKET_ACCEPTED,
    SOCKET_PAIRED
};

struct ledger_socket_label {
    uint16_t domain;
    uint16_t type;
    uint16_t role;
    uint16_t address_bytes;
    unsigned char address[112]; // A sockaddr: the peer's if there is one, or else its own.
};
