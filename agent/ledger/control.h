// How agents and commands reach a recorder.
//
// A recorder listens on the abstract SOCK_SEQPACKET socket "tenure.NAME". A client connects, sends
// one request and, unless it is an agent, reads one reply. Anyone can connect to an abstract
// socket, so agents show the token from their environment, and all other clients must run as the
// recorder's user or as root. Agents in turn check the listener's user before they send anything.
//
// Hellos go to a second socket, "tenure-hello.NAME". Linux counts their descriptors, while in
// transit, against every program of the sender's user, so its queue is short. The recorder shuts a
// connection for writing if it has to wait for the hello, and closes it once it has that.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

// Holds "NAME:UID:TOKEN". A process that starts without it starts a recorder and sets it.
#define CONTROL_VARIABLE "TENURE_RECORDER"
#define CONTROL_SOCKET_PREFIX "tenure."
#define CONTROL_HELLO_PREFIX "tenure-hello."
#define CONTROL_LEDGER_NAME "tenure-ledger"
#define CONTROL_KEEPER_NAME "tenure-keeper"

enum {
    CONTROL_VERSION = 2, // Covers the ledger's layout too.
    CONTROL_NAME_BYTES = 64,
    CONTROL_TOKEN_BYTES = 32,
    CONTROL_MESSAGE_BYTES = 8192,
    CONTROL_HELLO_BACKLOG = 40, // Their descriptors are under a quarter of the usual 1,024.
};

enum control_door { DOOR_REQUESTS, DOOR_HELLOS };

struct control_address {
    char name[CONTROL_NAME_BYTES]; // NUL-terminated.
    uid_t user;
    char token[CONTROL_TOKEN_BYTES]; // Hexadecimal digits, unterminated.
};

// A reply is text: "ok", perhaps with a space and a result, or "error " and a sentence.
enum control_request_type {
    REQUEST_HELLO = 1, // A control_hello. No reply.
    REQUEST_EXITING,   // The sender waits: see ledger_header.hold_at_exit_ms. No reply.
    // The launcher collected `status` from `pid`. The reply comes once that is committed, and says
    // "error" if anything was lost. `text` is the command's path, in case it never registered.
    REQUEST_ENDED,
    REQUEST_RECORDING, // The result is the recording's absolute path.
    REQUEST_OBSERVE,   // Replies once all that has registered or ended so far is committed.
    // Scans `pid`, as the recording numbers it, and stops it meanwhile if `status` is nonzero. The
    // reply comes once the result is committed.
    REQUEST_SCAN,
    REQUEST_PLAN,   // From an agent: see plan.h.
    REQUEST_DETACH, // Lets `pid` and its descendants go. The reply comes once that is committed.
};

struct control_request {
    uint32_t version;
    uint32_t type;
    char token[CONTROL_TOKEN_BYTES];
    int32_t pid; // In the sender's pid namespace.
    int32_t status;
    // Text may follow the request, or the hello that starts with it.
};

// The descriptors that come with a hello, in this order. Only the first is always there.
enum control_hello_descriptor {
    // A memfd of LEDGER_MAX_PAGES, sealed against shrinking. If RLIMIT_FSIZE kept the agent from
    // sizing it, it is empty: the recorder makes it as large as it may.
    HELLO_LEDGER,
    HELLO_PIDFD,
    HELLO_MEMORY,  // /proc/self/mem, which stays readable after setuid and reads empty after exec.
    HELLO_PROGRAM, // /proc/self/exe. A forked child leaves it out.
    HELLO_MAPS,    // /proc/self/maps and pagemap, which stay readable like HELLO_MEMORY.
    HELLO_PAGEMAP,
    HELLO_DESCRIPTOR_COUNT
};

enum heap_mode { HEAP_EXACT, HEAP_SAMPLED, HEAP_OFF };

// Followed by NUL-terminated strings: `argument_count` arguments, then each TENURE_*=VALUE of the
// environment, then PWD=FOLDER. Whatever does not fit in CONTROL_MESSAGE_BYTES is left out.
struct control_hello {
    struct control_request request;
    uint64_t image;          // Random, and so a name for this ledger.
    uint64_t forked_from;    // The parent's `image`, or zero after an exec.
    uint64_t started_ns;     // CLOCK_MONOTONIC, which a time namespace shifts.
    int64_t clock_offset_ns; // See control_clock_offset_ns.
    int32_t parent_pid;      // In the sender's pid namespace.
    uint32_t descriptors;    // Bit N is set if control_hello_descriptor N is attached.
    uint32_t heap_mode;
    uint32_t argument_count;
};

// Nothing here allocates, so the agent may call it at any time.

bool control_parse_address(const char *text, struct control_address *address);

// The largest ledger that this process can make. Growing a file past RLIMIT_FSIZE would kill it.
off_t control_ledger_bytes(void);

// Returns the length to pass to bind or connect.
socklen_t control_socket_address(const char *name, enum control_door door,
                                 struct sockaddr_un *address);

// A non-blocking, close-on-exec connection, or -1 and errno. Never waits.
int control_connect_to(const char *name, enum control_door door);

static inline int control_connect(const char *name)
{
    return control_connect_to(name, DOOR_REQUESTS);
}

struct control_rights {
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(HELLO_DESCRIPTOR_COUNT * sizeof(int))];
};

// Attaches those of `descriptors` that are not negative, and returns a bit for each of them.
uint32_t control_attach(struct msghdr *message, struct control_rights *rights,
                        const int descriptors[HELLO_DESCRIPTOR_COUNT]);

// From the caller's monotonic clock to the calendar, which is the same in every time namespace.
int64_t control_clock_offset_ns(void);

// Starts `tenure-recorder PROGRAM PID`, which lies in tenure/ beside `library`, the path of
// libtenure.so. It takes its settings from the TENURE_* variables in `environment`, has /dev/null
// for its standard streams, and is no child that wait() would return. It opens the recording,
// listens, and writes one reply to descriptor 3, whose result is the value for CONTROL_VARIABLE.
// Puts that result, or a sentence on what failed, in `reply`.
bool control_start_recorder(const char *library, const char *program, pid_t pid,
                            char *const environment[], char *reply, size_t reply_bytes);
