// Records: what the agent appends to the ledger's definition and event pages.
//
// Each thread has its own pages, so records have no order across pages. A definition is published
// before anything that names it, but perhaps on a page that the reader has just passed. A module
// or a frame may be defined twice, identically. Text is NUL-terminated.
#pragma once

#include "ledger/ledger.h"

enum ledger_record_type {
    // Definitions.
    RECORD_MODULE = 1,
    RECORD_FRAME,
    RECORD_NAMED_FRAME,
    RECORD_SITE,
    // Events.
    RECORD_WARNING,
    RECORD_EXEC,
    RECORD_CHILD_ENDED,
    RECORD_CLOSED,
    RECORD_ORIGIN,
};

struct ledger_record {
    uint16_t type;
    uint16_t bytes; // Of the whole record: a multiple of 8.
    uint32_t id;    // Definitions: from 1, and unique for modules, for frames and for sites.
};

// Every loaded object is defined as soon as it is seen, so that the recorder can open its file
// before anyone replaces it. Several modules may have had the same addresses at different times.
struct ledger_module {
    struct ledger_record record;
    uint64_t bias; // Run-time address minus ELF address.
    uint64_t start;
    uint64_t end;
    uint8_t is_program;
    uint8_t build_id_bytes;
    uint8_t build_id[38];
    char path[];
};

struct ledger_frame {
    struct ledger_record record;
    uint64_t address; // A return address, as the ELF file numbers it: look up `address - 1`.
    uint32_t module;
};

// A frame that the agent names itself, such as a Java method.
struct ledger_named_frame {
    struct ledger_record record;
    uint32_t line; // Zero if unknown.
    char text[];   // The function, the file and the module, one after another; any may be empty.
};

enum ledger_site_flags {
    SITE_TRUNCATED = 1,     // The stack goes on beyond its last frame.
    SITE_OVERFLOW = 2,      // Has no frames, and stands for all that found no room.
    SITE_ESTIMATED = 4,     // Its counts are scaled up from samples.
    SITE_IN_HANDLER = 8,    // A signal handler is on the stack.
    SITE_IN_ALLOCATOR = 16, // An allocator that is linked into the program made it for itself.
};

// Stacks share their callers. In the place of a frame id, a site may have a run of the frames of an
// earlier site, which itself has no runs.
enum { LEDGER_RUN_UNIT = 4, LEDGER_RUN_MAX_UNITS = 15 };
union ledger_run {
    uint32_t word;
    struct {
        uint32_t site : 21;
        uint32_t first : 7;
        uint32_t units : 4; // Of LEDGER_RUN_UNIT frames. Zero if the word is a frame id.
    };
};
_Static_assert(LEDGER_MAX_SITES <= 1 << 21 && LEDGER_MAX_DEPTH <= 1 << 7, "run layout");

struct ledger_site {
    struct ledger_record record;
    // Net changes for which no cell was to be had. They move only when LOSS_AGES does.
    _Atomic int64_t ageless_count;
    _Atomic int64_t ageless_bytes;
    // Heap that was allocated inside the call that acquires another handle: that handle's site.
    // Also heap from a call that ran a handle, which may not be its own: it has an acquirer.
    uint32_t owner;
    uint8_t kind;
    uint8_t flags;
    uint8_t depth; // Of `frames`, in words.
    uint8_t acquirer_bytes;
    // Frame ids and runs, innermost first. Then, unterminated, the name of the acquiring function
    // (for KIND_OBJECT, the class), which is empty for the C library's allocator.
    uint32_t frames[];
};

// Something that the agent knows it cannot see, as a sentence for the report.
struct ledger_warning {
    struct ledger_record record;
    char text[];
};

// Written before an exec, also in a vfork child, and after a successful posix_spawn. If process
// `pid` then never registers, the program was not followed.
struct ledger_exec {
    struct ledger_record record;
    int32_t pid;      // In the writer's pid namespace. Zero if unknown, as after system().
    uint8_t failed;   // Withdraws the last record for this pid.
    uint8_t unloaded; // The new environment lacks tenure's variables.
    char path[];
};

// A wait status that the process collected.
struct ledger_child_ended {
    struct ledger_record record;
    int32_t pid; // In the writer's pid namespace.
    int32_t status;
};

// Where something was made that the recorder follows in the kernel's lists. By the site's kind, the
// key is a child's pid, a ledger_watch_key, a System V id, or LEDGER_NAMED_SEGMENT and an inode.
struct ledger_origin {
    struct ledger_record record;
    uint64_t key;
    uint32_t site;
    char label[];
};

#define LEDGER_NAMED_SEGMENT (UINT64_C(1) << 63)

static inline uint64_t ledger_watch_key(int descriptor, int watch)
{
    return (uint64_t)descriptor << 32 | (uint32_t)watch;
}

// Descriptors were closed that had no rows: inherited ones, or ones opened unseen.
struct ledger_closed {
    struct ledger_record record;
    uint32_t first;
    uint32_t last;
};
