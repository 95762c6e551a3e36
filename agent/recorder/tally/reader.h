// The only code that touches a ledger. The monitored program may write anything there at any time,
// so everything is copied first, then checked, and only then handed on.
#pragma once

#include "ledger/kind.h"
#include "ledger/walk_records.h"

#include <stdbool.h>
#include <sys/types.h>

struct reader;

enum { READER_ROWS_PER_PAGE = 64 };

struct module_definition {
    uint32_t id;
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    bool is_program;
    const char *build_id; // Hexadecimal, or NULL.
    const char *path;
};

struct frame_definition {
    uint32_t module; // Zero for a frame that the agent named.
    uint64_t address;
    uint32_t line;
    const char *function; // These point into `text`.
    const char *file;
    const char *module_name;
    char text[LEDGER_PAYLOAD_BYTES + 3];
};

struct site_definition {
    enum kind kind;
    uint8_t flags;
    uint8_t depth;
    uint32_t owner;
    int64_t ageless_count;
    int64_t ageless_bytes;
    uint32_t frames[LEDGER_MAX_DEPTH];
    char acquirer[UINT8_MAX + 1];
};

// What has been added to a cell since it was last read.
struct cell_change {
    uint32_t site;
    uint32_t birth;
    uint32_t tick;
    int64_t peak_bytes;
    int64_t acquired;
    int64_t acquired_bytes;
    int64_t released;
    int64_t released_bytes;
};

struct ledger_event {
    enum ledger_record_type type;
    pid_t pid;
    int status;
    bool failed;
    bool unloaded;
    uint32_t first;
    uint32_t last;
    uint32_t site;
    uint64_t key;
    struct ledger_held held;
    struct ledger_walked walked;
    const char *text;
};

// Arguments last only for the call. A visitor may ask for definitions.
struct reader_visitor {
    void (*module)(void *context, const struct module_definition *module);
    void (*cell)(void *context, const struct cell_change *change);
    // A whole copy of a row that may have changed. Its label is terminated.
    void (*row)(void *context, uint32_t slot, const struct ledger_row *row);
    void (*event)(void *context, const struct ledger_event *event);
    void (*fetch_descriptor)(void *context); // See reader_descriptor.
};

struct ledger_status {
    enum ledger_ending ending;
    int exit_code;
    uint32_t children_started;
    uint64_t losses[LOSS_COUNT];
    uint32_t linked_in; // See ledger_header.
    uint32_t followed;
    bool has_wide_blocks;
    bool damaged;  // Something that no agent writes was found, and skipped.
    bool unmapped; // The recorder had no address space for part of it.
};

// A copy of a ledger_runtime.
struct runtime_status {
    uint32_t state;
    uint64_t heap_limit;
    uint64_t counters;
    uint64_t figures[LEDGER_RUNTIME_FIGURES];
};

// Where things lie in the process's memory, as ledger_header has it. Any of it may be wrong.
struct ledger_layout {
    uint64_t block_map;
    uint64_t first_thread;
    pid_t exit_thread;
    uint64_t exit_stack;
    uint64_t exit_registers[LEDGER_EXIT_REGISTERS];
    uint64_t parked_threads;
    uint32_t first_tick; // See reader_own_tick.
    uint32_t region_count;
    struct {
        uint64_t start;
        uint64_t end;
    } regions[LEDGER_MAX_REGIONS];
};

// The size of a memfd that cannot shrink, and so cannot fault, or -1 for anything else.
off_t reader_ledger_bytes(int descriptor);

// The agent's ticks go on from an earlier recorder's, and the reader's start at zero.
static inline uint32_t reader_own_tick(uint32_t first_tick, uint32_t agents_tick)
{
    return agents_tick > first_tick ? agents_tick - first_tick : 0;
}

// Takes the descriptor. NULL unless it is such a memfd, with room for the header.
struct reader *reader_open(int descriptor, const struct reader_visitor *visitor, void *context);

// The owner may take it away and leave -1, and is then asked to put it back when it is needed.
int *reader_descriptor(struct reader *reader);

// Also lets go of a process that is held at its exit.
void reader_close(struct reader *reader);

// Sets how long the process waits at its exit, or lets it go.
void reader_hold_exit(struct reader *reader, uint32_t milliseconds);
void reader_release_exit(struct reader *reader);

// See ledger_header.excused_below_ms.
void reader_excuse_exit(struct reader *reader, uint32_t below_ms);

void reader_layout(const struct reader *reader, struct ledger_layout *layout);

void reader_read_definitions(struct reader *reader);

// Starts tick `tick` and visits all that changed before it. With `final`, nobody will write again.
void reader_observe(struct reader *reader, uint32_t tick, bool final);

struct ledger_status reader_status(const struct reader *reader);
union demand reader_demand(const struct reader *reader, size_t pool);
struct runtime_status reader_runtime(const struct reader *reader, enum runtime_id id);

// These lie in the ledger itself, so each field is to be read once, and may hold anything.
struct ledger_walks *reader_walks(struct reader *reader, enum runtime_id id);
const struct ledger_exhaustion *reader_exhaustion(const struct reader *reader, enum runtime_id id);

void reader_note_damage(struct reader *reader);

// False, and noted as damage, if there is no such definition.
bool reader_site(struct reader *reader, uint32_t id, struct site_definition *site);
bool reader_frame(struct reader *reader, uint32_t id, struct frame_definition *frame);

// Far cheaper than reader_site. KIND_NONE, and noted as damage, unless the site holds handles.
enum kind reader_site_kind(struct reader *reader, uint32_t id);

// The next defined site above `id`, or zero.
uint32_t reader_next_site(const struct reader *reader, uint32_t id);

// The same among the stacks that have written to a socket.
uint32_t reader_next_writer(const struct reader *reader, uint32_t id);

// Whether a visited row still has this sequence.
bool reader_row_unchanged(const struct reader *reader, uint32_t slot, uint32_t sequence);
