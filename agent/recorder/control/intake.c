#include "recorder/control/intake.h"

#include "recorder/process/shelf.h"
#include "recorder/tally/reader.h"
#include "support/small_thread.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_WAITING = 16384,     // Each keeps a ledger in memory.
    SAME_CLOCK_NS = 5000000, // Two readings of one clock's offset differ by less.
};

struct intake {
    const struct control_address *address;
    struct door *door;
    GAsyncQueue *waiting;
    GSourceFunc notify;
    void *context;
    _Atomic bool notified;
    _Atomic bool overflowed;
};

struct waiting {
    struct shelved *shelved; // NULL if the request still holds its descriptors.
    int64_t skew_ns;
    char request[]; // As much of it as is used.
};

static size_t used_bytes(size_t length)
{
    return offsetof(struct request, bytes) + length;
}

static gboolean notify_main_loop(void *data)
{
    struct intake *intake = data;
    intake->notified = false;
    intake->notify(intake->context);
    return G_SOURCE_REMOVE;
}

// The agent waits for this, if its own limit kept it from doing it.
static void size_ledger(int ledger)
{
    if (reader_ledger_bytes(ledger) == 0 && ftruncate(ledger, control_ledger_bytes()) != 0)
        g_debug("cannot size a ledger"); // The process is then refused.
}

static void take_hello(void *context, struct request *request)
{
    struct intake *intake = context;
    if (request->length < sizeof request->hello || request->header.version != CONTROL_VERSION ||
        request->header.type != REQUEST_HELLO || !request_shows_token(request, intake->address))
        return;
    int count = g_async_queue_length(intake->waiting);
    if (count >= MAX_WAITING) {
        intake->overflowed = true;
        return;
    }
    descriptors_spread(request->descriptors, request->hello.descriptors);
    size_ledger(request->descriptors[HELLO_LEDGER]);
    close(g_steal_fd(&request->connection));
    struct waiting *waiting = g_malloc(sizeof *waiting + used_bytes(request->length));
    int64_t skew_ns = request->hello.clock_offset_ns - control_clock_offset_ns();
    waiting->skew_ns = skew_ns > -SAME_CLOCK_NS && skew_ns < SAME_CLOCK_NS ? 0 : skew_ns;
    waiting->shelved = count >= (int)shelf_share() ? shelf_put(request->descriptors) : NULL;
    memcpy(waiting->request, request, used_bytes(request->length));
    if (!waiting->shelved)
        memset(request->descriptors, -1, sizeof request->descriptors);
    g_async_queue_push(intake->waiting, waiting);
    if (!atomic_exchange(&intake->notified, true))
        g_idle_add_full(G_PRIORITY_DEFAULT, notify_main_loop, intake, NULL);
}

static void *serve(void *loop)
{
    for (;;)
        g_main_context_iteration(loop, true);
    return NULL;
}

struct intake *intake_open(const struct control_address *address, GSourceFunc notify, void *context,
                           GError **error)
{
    static GMainContext *loop;
    if (!loop) {
        loop = g_main_context_new();
        if (!thread_start_small(serve, loop))
            loop = g_main_context_default();
    }
    g_autofree struct intake *intake = g_new(struct intake, 1);
    *intake = (struct intake){address, NULL, g_async_queue_new(), notify, context};
    intake->door = door_open(address->name, DOOR_HELLOS, loop, take_hello, intake, error);
    return intake->door ? g_steal_pointer(&intake) : NULL;
}

unsigned intake_collect(struct intake *intake)
{
    door_serve(intake->door);
    return g_async_queue_length(intake->waiting);
}

void intake_take(struct intake *intake, struct arrival *arrival)
{
    g_autofree struct waiting *waiting = g_async_queue_pop(intake->waiting);
    struct request *request = &arrival->request;
    *arrival = (struct arrival){.skew_ns = waiting->skew_ns};
    memcpy(request, waiting->request, used_bytes(0));
    memcpy(request, waiting->request, used_bytes(request->length));
    if (waiting->shelved) {
        shelf_get(waiting->shelved, request->descriptors);
        shelf_drop(waiting->shelved);
    }
}

bool intake_overflowed(struct intake *intake)
{
    return atomic_exchange(&intake->overflowed, false);
}
