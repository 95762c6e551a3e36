#include "recorder/succession.h"

#include "recorder/stragglers.h"
#include "recorder/tally/estate.h"
#include "support/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

struct identity {
    int64_t start_time; // A child may still have its parent's ledger mapped.
    struct arrival arrival;
};
_Static_assert(sizeof(struct identity) <= ESTATE_IDENTITY_BYTES, "it fits in an estate");

void succession_provide(struct process *process, const struct arrival *arrival)
{
    struct identity identity = {process->start_time, *arrival};
    estate_found(process->reader, &identity,
                 offsetof(struct identity, arrival.request.bytes) + arrival->request.length);
}

static int open_of(pid_t listed, const char *name, int flags)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", listed, name);
    return open(path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

// The ledger is writable by the process, so it is trusted no further than a hello.
static bool is_own(const struct recorder *recorder, pid_t listed, const struct identity *identity)
{
    const struct request *request = &identity->arrival.request;
    return request->length >= sizeof request->hello && request->length <= CONTROL_MESSAGE_BYTES &&
           request->header.version == CONTROL_VERSION &&
           request_shows_token(request, &recorder->run.address) &&
           proc_listed_pid(request->peer.pid) == listed && identity->start_time >= 0 &&
           proc_alive(listed, identity->start_time);
}

// Returns -1 if there is none, and sets `forbidden` if one could not be opened.
static int open_ledger(const struct recorder *recorder, pid_t listed, struct identity *identity,
                       bool *forbidden)
{
    g_autofree char *maps = proc_read("/proc/%d/maps", listed);
    char *rest = maps;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!g_str_has_suffix(line, " /memfd:" CONTROL_LEDGER_NAME " (deleted)"))
            continue;
        char *dash = NULL;
        uint64_t start = g_ascii_strtoull(line, &dash, 16);
        g_autofree char *name =
            g_strdup_printf("map_files/%lx-%lx", start, g_ascii_strtoull(dash + 1, NULL, 16));
        g_auto(Descriptor) ledger = open_of(listed, name, O_RDWR);
        *forbidden |= ledger < 0 && (errno == EPERM || errno == EACCES);
        if (estate_read_identity(ledger, identity, sizeof *identity) &&
            is_own(recorder, listed, identity))
            return g_steal_fd(&ledger);
    }
    return -1;
}

static void open_descriptors(struct request *request, pid_t listed, int ledger)
{
    request->connection = -1;
    request->descriptors[HELLO_LEDGER] = ledger;
    request->descriptors[HELLO_PIDFD] = (int)syscall(SYS_pidfd_open, request->peer.pid, 0);
    request->descriptors[HELLO_MEMORY] = open_of(listed, "mem", O_RDONLY);
    request->descriptors[HELLO_PROGRAM] = open_of(listed, "exe", O_RDONLY);
    request->descriptors[HELLO_MAPS] = open_of(listed, "maps", O_RDONLY);
    request->descriptors[HELLO_PAGEMAP] = open_of(listed, "pagemap", O_RDONLY);
}

void succession_take_up(struct recorder *recorder,
                        void (*admit)(struct recorder *recorder, struct arrival *arrival))
{
    g_autoptr(GArray) pids = proc_list();
    unsigned left_out = 0;
    for (guint i = 0; i < pids->len; i++) {
        pid_t listed = g_array_index(pids, pid_t, i);
        struct identity identity;
        bool forbidden = false;
        int ledger = open_ledger(recorder, listed, &identity, &forbidden);
        left_out += forbidden && stragglers_know_of(listed, recorder->run.address.name);
        if (ledger < 0)
            continue;
        struct request *request = &identity.arrival.request;
        request->bytes[request->length] = '\0';
        open_descriptors(request, listed, ledger);
        identity.arrival.is_inherited = true;
        admit(recorder, &identity.arrival);
    }
    if (left_out)
        g_printerr("tenure: %u of the last recorder's processes cannot be taken up; that needs "
                   "root, or CAP_CHECKPOINT_RESTORE\n",
                   left_out);
}
