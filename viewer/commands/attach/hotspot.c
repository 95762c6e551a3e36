// The other end is src/hotspot/os/posix/attachListener_posix.cpp in the JDK.
#include "commands/attach/hotspot.h"

#include "runtimes/jvm/bridge.h"
#include "support/error.h"
#include "support/proc.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { MAX_ARGUMENT_BYTES = 1024, LISTEN_PATIENCE_S = 10, LOAD_PATIENCE_S = 60, POLL_US = 10000 };

static bool has_mapped(pid_t pid, const char *name)
{
    g_autofree char *maps = proc_read("/proc/%d/maps", pid);
    return maps && strstr(maps, name);
}

bool hotspot_is_in(pid_t pid)
{
    return has_mapped(pid, "/libjvm.so");
}

// Anyone can make a socket of that name, and the request holds the recorder's token.
static int try_to_connect(pid_t pid)
{
    struct sockaddr_un address = {AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/%d/root/tmp/.java_pid%d", pid,
               pid);
    g_auto(Descriptor) connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {LOAD_PATIENCE_S};
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    struct ucred peer = {0};
    if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid == pid ? g_steal_fd(&connection) : -1;
}

static bool has_thread_named(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *id; threads && (id = g_dir_read_name(threads));) {
        g_autofree char *own = proc_read("%s/%s/comm", path, id);
        if (own && g_str_has_prefix(own, name))
            return true;
    }
    return false;
}

static bool mentions(pid_t pid, const char *file, const char *option)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
    g_autofree char *text = NULL;
    gsize bytes = 0;
    return g_file_get_contents(path, &text, &bytes, NULL) &&
           memmem(text, bytes, option, strlen(option));
}

// SIGQUIT ends a JVM that is still starting, makes one that will not listen print its threads, and
// may mean anything to a program that embeds one.
static bool may_be_signalled(pid_t pid)
{
    static const char refusal[] = "-XX:+DisableAttachMechanism";
    g_autofree char *status = proc_read("/proc/%d/status", pid);
    const char *caught = status ? strstr(status, "\nSigCgt:") : NULL;
    return caught && g_ascii_strtoull(strchr(caught, ':') + 1, NULL, 16) >> (SIGQUIT - 1) & 1 &&
           has_mapped(pid, "/libjli.so") && has_thread_named(pid, "Signal Dispatch") &&
           !mentions(pid, "cmdline", refusal) && !mentions(pid, "environ", refusal);
}

int hotspot_connect(pid_t pid)
{
    if (!hotspot_is_in(pid))
        return -1;
    int connection = try_to_connect(pid);
    if (connection >= 0 || !may_be_signalled(pid))
        return connection;
    // The JVM starts to listen if it finds this file when it gets the signal.
    g_autofree char *path = g_strdup_printf("/proc/%d/root/tmp/.attach_pid%d", pid, pid);
    unlink(path);
    g_auto(Descriptor) sign = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (sign < 0)
        return -1;
    int64_t deadline_us = g_get_monotonic_time() + LISTEN_PATIENCE_S * G_TIME_SPAN_SECOND;
    for (kill(pid, SIGQUIT); connection < 0 && g_get_monotonic_time() < deadline_us;) {
        g_usleep(POLL_US);
        connection = try_to_connect(pid);
    }
    unlink(path);
    return connection;
}

// The agent's path and the settings, a line each. Only the recorder needs the recording's name,
// which may be long.
static char *compose_options(const char *library)
{
    GString *options = g_string_new(library);
    for (char **variable = environ; *variable; variable++)
        if (g_str_has_prefix(*variable, "TENURE_") &&
            !g_str_has_prefix(*variable, "TENURE_OUTPUT="))
            g_string_append_printf(options, "\n%s", *variable);
    return g_string_free(options, false);
}

bool hotspot_load_agent(int connection, const char *library, GError **error)
{
    g_autofree char *options = compose_options(library);
    g_autofree char *folder = g_path_get_dirname(library);
    g_autofree char *entrance = g_build_filename(folder, JAVA_LIBRARY_FILE, NULL);
    if (!g_file_test(entrance, G_FILE_TEST_EXISTS))
        return fail_with(error, "%s is missing; build tenure where a JDK is installed", entrance);
    if (strlen(options) > MAX_ARGUMENT_BYTES)
        return fail_with(error, "a JVM takes at most %d bytes of settings; give fewer labels",
                         MAX_ARGUMENT_BYTES);
    // The protocol's version, the command, its library, whether that is a path, and the options.
    const char *const words[] = {"1", "load", entrance, "true", options};
    g_autoptr(GString) request = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_string_append_len(request, words[i], (gssize)strlen(words[i]) + 1);
    char reply[1024] = "";
    if (send(connection, request->str, request->len, MSG_NOSIGNAL) < 0 ||
        recv(connection, reply, sizeof reply - 1, MSG_WAITALL) <= 0)
        return fail_with(error, "the JVM did not answer; it may be collecting garbage");
    if (g_str_has_prefix(reply, "0\nreturn code: 0\n"))
        return true;
    if (g_str_has_prefix(reply, "0\nreturn code: "))
        return fail_with(error, "the agent could not start in the JVM; check its sandbox and its "
                                "limits on memory and descriptors");
    return fail_with(error, "the JVM refused the agent: %s",
                     g_strstrip(g_strdelimit(reply + strcspn(reply, "\n"), "\n", ' ')));
}
