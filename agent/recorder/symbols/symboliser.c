#include "recorder/symbols/symboliser.h"

#include "support/proc.h"

#include "ledger/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    PATIENCE_MS = 120000,
    // What was slow to read is kept for longer, so that reading it again costs little of the time.
    LEAST_IDLE_MS = 2000,
    MOST_IDLE_MS = 30000,
    IDLE_PER_WORK = 10,
    REAP_EVERY_MS = 100,
    MAX_ANSWER_BYTES = 64 << 20,
};

// With these GLib uses posix_spawn, which does not copy the recorder's memory.
static const GSpawnFlags SPAWN_FLAGS = G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_STDERR_TO_DEV_NULL;

struct symboliser {
    symboliser_callback *callback;
    void *context;
    GPid pid; // Zero while there is none.
    int socket;
    guint watch;
    guint timer;      // Ends it: for being too slow if it has been asked, otherwise for being idle.
    int64_t asked_us; // Zero while no answer is due.
    int64_t slowest_ms;
    int64_t stopped_us;
    int64_t least_idle_ms; // It doubles while questions keep coming soon after a stop.
    GByteArray *received;
};

// The folder is found once, as an upgrade changes what /proc/self/exe says.
static char *path_of(const char *program)
{
    static char *folder;
    if (g_once_init_enter(&folder)) {
        g_autofree char *recorder = g_file_read_link("/proc/self/exe", NULL);
        // Without /proc, there is still the name that it was started by.
        g_once_init_leave(&folder, g_path_get_dirname(recorder ?: program_invocation_name));
    }
    return g_build_filename(folder, program, NULL);
}

static char *program_path(void)
{
    static char *path;
    if (g_once_init_enter(&path))
        g_once_init_leave(&path, path_of("tenure-symboliser"));
    return path;
}

struct symboliser *symboliser_new(symboliser_callback *callback, void *context)
{
    struct symboliser symboliser = {callback, context, .socket = -1,
                                    .received = g_byte_array_new()};
    return g_memdup2(&symboliser, sizeof symboliser);
}

static gboolean reap(void *pid)
{
    return waitpid(GPOINTER_TO_INT(pid), NULL, WNOHANG) == 0;
}

// Returns the process that is to be waited for, or zero.
static GPid stop(struct symboliser *symboliser)
{
    GPid pid = symboliser->pid;
    g_clear_handle_id(&symboliser->timer, g_source_remove);
    g_clear_handle_id(&symboliser->watch, g_source_remove);
    g_byte_array_set_size(symboliser->received, 0);
    symboliser->slowest_ms = symboliser->pid = 0;
    if (!pid)
        return 0;
    close(g_steal_fd(&symboliser->socket));
    symboliser->stopped_us = g_get_monotonic_time();
    // If SIGCHLD is ignored, one that has died is gone, and its number is free.
    return waitpid(pid, NULL, WNOHANG) == 0 && kill(pid, SIGKILL) == 0 ? pid : 0;
}

static gboolean give_up(void *data)
{
    struct symboliser *symboliser = data;
    GPid pid = stop(symboliser);
    if (pid)
        g_timeout_add(REAP_EVERY_MS, reap, GINT_TO_POINTER(pid));
    if (symboliser->asked_us) {
        symboliser->asked_us = 0;
        symboliser->callback(symboliser->context, NULL);
    }
    return G_SOURCE_REMOVE;
}

static void give_up_after(struct symboliser *symboliser, int64_t delay_ms)
{
    g_clear_handle_id(&symboliser->timer, g_source_remove);
    // Lower than the socket's watch, so that an answer that has come meanwhile is taken first.
    symboliser->timer =
        g_timeout_add_full(G_PRIORITY_DEFAULT + 1, delay_ms, give_up, symboliser, NULL);
}

static void deliver(struct symboliser *symboliser)
{
    GByteArray *received = symboliser->received;
    symboliser->received = g_byte_array_new();
    g_autoptr(GBytes) bytes =
        g_byte_array_free_to_bytes(g_byte_array_remove_range(received, 0, sizeof(uint32_t)));
    g_autoptr(GVariant) answer =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(ANSWER_TYPE), bytes, false));
    int64_t took_ms = (g_get_monotonic_time() - symboliser->asked_us) / 1000;
    symboliser->slowest_ms = MAX(symboliser->slowest_ms, took_ms);
    symboliser->asked_us = 0;
    give_up_after(symboliser, CLAMP(symboliser->slowest_ms * IDLE_PER_WORK,
                                    symboliser->least_idle_ms, MOST_IDLE_MS));
    symboliser->callback(symboliser->context, answer);
}

static gboolean receive(int socket, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    struct symboliser *symboliser = data;
    GByteArray *received = symboliser->received;
    static uint8_t piece[64 << 10];
    ssize_t count = recv(socket, piece, sizeof piece, MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN)
        return G_SOURCE_CONTINUE;
    if (count <= 0 || !symboliser->asked_us || received->len > MAX_ANSWER_BYTES)
        return give_up(symboliser);
    g_byte_array_append(received, piece, count);
    uint32_t expected = 0;
    memcpy(&expected, received->data, MIN(received->len, sizeof expected));
    if (received->len == sizeof expected + expected)
        deliver(symboliser);
    return G_SOURCE_CONTINUE;
}

void symboliser_start(struct symboliser *symboliser)
{
    int ends[2];
    if (symboliser->pid || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    g_auto(Descriptor) ours = ends[0];
    g_auto(Descriptor) theirs = ends[1];
    if (!g_spawn_async_with_fds(NULL, (char *[]){program_path(), NULL}, NULL,
                                SPAWN_FLAGS | G_SPAWN_DO_NOT_REAP_CHILD |
                                    G_SPAWN_STDOUT_TO_DEV_NULL,
                                NULL, NULL, &symboliser->pid, theirs, -1, -1, NULL))
        return;
    symboliser->socket = g_steal_fd(&ours);
    bool is_soon =
        g_get_monotonic_time() - symboliser->stopped_us < MOST_IDLE_MS * G_TIME_SPAN_MILLISECOND;
    symboliser->least_idle_ms =
        CLAMP(is_soon * 2 * symboliser->least_idle_ms, LEAST_IDLE_MS, MOST_IDLE_MS);
    symboliser->watch = g_unix_fd_add(symboliser->socket, G_IO_IN, receive, symboliser);
    give_up_after(symboliser, LEAST_IDLE_MS);
}

static bool send_question(int socket, const struct question *question, int descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct cmsghdr *rights = (struct cmsghdr *)control;
    *rights = (struct cmsghdr){CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)question, sizeof *question},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = descriptor >= 0 ? sizeof control : 0};
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof *question;
}

void symboliser_ask(struct symboliser *symboliser, const struct question *question, int descriptor)
{
    bool sent = symboliser->pid && send_question(symboliser->socket, question, descriptor);
    if (!sent) { // If one has died idle, that is not this module's doing.
        give_up(symboliser);
        symboliser_start(symboliser);
        sent = symboliser->pid && send_question(symboliser->socket, question, descriptor);
    }
    symboliser->asked_us = g_get_monotonic_time();
    give_up_after(symboliser, sent ? PATIENCE_MS : 0);
}

void symboliser_end(struct symboliser *symboliser)
{
    GPid pid = stop(symboliser);
    if (pid)
        waitpid(pid, NULL, 0);
}

int symboliser_fetch(const char *build_id)
{
    char *arguments[] = {program_path(), SYMBOLISER_FETCH, (char *)build_id, NULL};
    g_autofree char *path = NULL;
    g_spawn_sync(NULL, arguments, NULL, SPAWN_FLAGS, NULL, NULL, &path, NULL, NULL, NULL);
    return path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

void symboliser_start_planner(int connection)
{
    g_autofree char *path = path_of(PLANNER_NAME);
    GPid pid = 0;
    if (g_spawn_async_with_fds(NULL, (char *[]){path, NULL}, NULL,
                               SPAWN_FLAGS | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                               NULL, NULL, &pid, connection, -1, -1, NULL))
        g_timeout_add(REAP_EVERY_MS, reap, GINT_TO_POINTER(pid));
}
