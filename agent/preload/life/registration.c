#include "preload/life/registration.h"

#include "ledger/raw_syscall.h"
#include "preload/base/pages.h"
#include "preload/base/process.h"
#include "preload/base/settings.h"
#include "preload/life/absence.h"
#include "preload/life/exit_hold.h"
#include "preload/loader/image.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum {
    SIZING_TIMEOUT_MS = 1000,
    FIRST_NAP_MS = 1,
    LAST_NAP_MS = 256,
    DESCRIPTORS_NEEDED = HELLO_DESCRIPTOR_COUNT + 1,
    SETTINGS_BYTES = CONTROL_MESSAGE_BYTES / 2,
};

// As the address, tells the agent to leave the process alone and to say nothing.
#define NO_RECORDER "none"

static struct control_address recorder;

// Built once: by the time of a fork, a daemon has often overwritten its arguments.
static struct {
    struct control_hello hello;
    char text[CONTROL_MESSAGE_BYTES - sizeof(struct control_hello)];
} message;
static size_t text_bytes;

// Set in the process that started the recorder, which alone speaks to the user at exit.
static pid_t starter;
static struct stat first_stderr;
static char assignment[1024] = CONTROL_VARIABLE "=";
static char no_recorder[] = CONTROL_VARIABLE "=" NO_RECORDER;

static void tell_user(const char *sentence, const char *consequence)
{
    struct stat now = {0};
    if (raw_syscall(SYS_fstat, STDERR_FILENO, &now) != 0 || now.st_dev != first_stderr.st_dev ||
        now.st_ino != first_stderr.st_ino)
        return;
    struct pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (arch_poll(&stream, 1, 0) != 1 || stream.revents != POLLOUT)
        return; // A write would block, or raise SIGPIPE.
    struct iovec parts[] = {{"tenure: ", strlen("tenure: ")},
                            {(char *)sentence, strlen(sentence)},
                            {(char *)consequence, strlen(consequence)}};
    raw_syscall(SYS_writev, STDERR_FILENO, parts, COUNT_OF(parts));
}

static bool append_text(const char *text, size_t limit)
{
    size_t bytes = strlen(text) + 1;
    if (text_bytes + bytes > limit)
        return false;
    memcpy(message.text + text_bytes, text, bytes);
    text_bytes += bytes;
    return true;
}

// By the time that the recorder could look, the program may have moved or ended.
static void append_folder(void)
{
    char *variable = message.text + text_bytes;
    size_t name_bytes = strlen("PWD=");
    if (text_bytes + name_bytes >= sizeof message.text)
        return;
    long bytes = raw_syscall(SYS_getcwd, mempcpy(variable, "PWD=", name_bytes),
                             sizeof message.text - text_bytes - name_bytes);
    if (bytes > 0)
        text_bytes += name_bytes + (size_t)bytes;
}

static void compose_hello(char **arguments, char **environment)
{
    message.hello.request = (struct control_request){CONTROL_VERSION, REQUEST_HELLO};
    memcpy(message.hello.request.token, recorder.token, sizeof recorder.token);
    message.hello.heap_mode = process.heap_mode;
    text_bytes = message.hello.argument_count = 0;
    for (; *arguments && append_text(*arguments, sizeof message.text - SETTINGS_BYTES); arguments++)
        message.hello.argument_count++;
    for (; *environment; environment++)
        if (strncmp(*environment, "TENURE_", strlen("TENURE_")) == 0)
            append_text(*environment, sizeof message.text);
    append_folder();
}

static bool start_recorder(const char *program, char **environment)
{
    starter = process.pid;
    char *reply = assignment + strlen(assignment);
    if (control_start_recorder(image_of_agent()->l_name, program, process.pid, environment, reply,
                               sizeof assignment - strlen(assignment)))
        return control_parse_address(reply, &recorder);
    tell_user(reply, "; the program runs unmonitored\n");
    // So that children do not repeat the message.
    memcpy(assignment, no_recorder, sizeof no_recorder);
    return false;
}

// Ignores letter case without the locale, which may not be set up yet.
static bool is_word(const char *text, const char *word)
{
    for (; text && *word; text++, word++)
        if ((*text | 0x20) != *word)
            return false;
    return text && !*text;
}

bool registration_configure(void)
{
    // The environment of a setuid program belongs to a less privileged user.
    if (getauxval(AT_SECURE))
        return false;
    raw_syscall(SYS_fstat, STDERR_FILENO, &first_stderr);
    char **arguments = settings_arguments();
    char **environment = settings_environment();
    const char *heap = settings_find(environment, "TENURE_HEAP");
    process.heap_mode = is_word(heap, "off")       ? HEAP_OFF
                        : is_word(heap, "sampled") ? HEAP_SAMPLED
                                                   : HEAP_EXACT;
    const char *address = settings_find(environment, CONTROL_VARIABLE);
    assignment[strlen(CONTROL_VARIABLE "=")] = '\0'; // An attach may be tried again.
    starter = 0;
    if (is_word(address, NO_RECORDER))
        return false;
    if (address && control_parse_address(address, &recorder))
        strncat(assignment, address, sizeof assignment - sizeof CONTROL_VARIABLE "=");
    else if (!start_recorder(arguments[0] ? arguments[0] : "", environment))
        return false;
    compose_hello(arguments, environment);
    return true;
}

void registration_export_address(void)
{
    static bool exported;
    if (exported)
        return;
    exported = true;
    if (starter)
        settings_export(assignment);
    absence_export();
}

char *registration_address(void)
{
    return process.confined ? no_recorder : assignment;
}

// Once the recorder has gone, anyone may listen under its name.
static int connect_to_recorder(enum control_door door)
{
    int connection = control_connect_to(recorder.name, door);
    struct ucred peer = {0};
    socklen_t length = sizeof peer;
    if (connection < 0 ||
        (raw_syscall(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
         (peer.uid == recorder.user || peer.uid == 0 || peer.uid == geteuid())))
        return connection;
    raw_syscall(SYS_close, connection);
    errno = ECONNREFUSED;
    return -1;
}

static bool recorder_is_at_work(void)
{
    int connection = connect_to_recorder(DOOR_REQUESTS);
    bool at_work = connection >= 0 && recorder_may_answer(connection);
    raw_syscall(SYS_close, connection);
    return at_work;
}

// A burst of new processes can fill the queue before the recorder has had its turn on a CPU.
static int connect_for_hello(void)
{
    int connection = connect_to_recorder(DOOR_HELLOS);
    for (int nap_ms = FIRST_NAP_MS;
         connection < 0 && errno == EAGAIN && nap_ms <= LAST_NAP_MS && recorder_is_at_work();
         nap_ms *= 2) {
        arch_poll(NULL, 0, nap_ms);
        connection = connect_to_recorder(DOOR_HELLOS);
    }
    return connection;
}

// If RLIMIT_FSIZE forbids a whole ledger, the recorder sizes it: its own limit may be higher.
static bool size_ledger(int memfd)
{
    off_t bytes = control_ledger_bytes();
    return bytes == (off_t)LEDGER_MAX_PAGES * LEDGER_PAGE_BYTES &&
           raw_syscall(SYS_ftruncate, memfd, bytes) == 0;
}

static bool await_sizing(int connection, int memfd)
{
    struct pollfd closed = {.fd = connection};
    while (arch_poll(&closed, 1, SIZING_TIMEOUT_MS) == -EINTR) {
    }
    long pages = raw_syscall(SYS_lseek, memfd, 0, SEEK_END) / LEDGER_PAGE_BYTES;
    if (pages > 0 && pages < LEDGER_MAX_PAGES)
        pages_limit((uint32_t)pages);
    return pages > 0;
}

// Linux refuses if the user already has more descriptors in transit than the sender's limit.
static long send_under_limit(int connection, const struct msghdr *header, struct rlimit limit,
                             rlim_t in_transit)
{
    unsigned long mask = raw_block_signals();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){in_transit, limit.rlim_max});
    long sent = raw_syscall(SYS_sendmsg, connection, header, MSG_NOSIGNAL);
    setrlimit(RLIMIT_NOFILE, &limit);
    raw_restore_signals(mask);
    return sent;
}

static bool recorder_is_waiting(int connection)
{
    struct pollfd shut = {.fd = connection, .events = POLLIN};
    for (int nap_ms = FIRST_NAP_MS; nap_ms <= LAST_NAP_MS; nap_ms *= 2)
        if (arch_poll(&shut, 1, nap_ms) == 1 || !recorder_may_answer(connection))
            break;
    return shut.revents != 0;
}

// Half of the program's allowance is left to it, unless the recorder will take them at once.
static bool send_descriptors(int connection, const struct msghdr *header)
{
    struct rlimit limit;
    // After an attach, other threads may be running, and would feel a lower limit.
    if (process.was_attached || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return raw_syscall(SYS_sendmsg, connection, header, MSG_NOSIGNAL) > 0;
    long sent = send_under_limit(connection, header, limit, limit.rlim_cur / 2);
    if (sent == -ETOOMANYREFS && recorder_is_waiting(connection))
        sent = send_under_limit(connection, header, limit, limit.rlim_max);
    return sent > 0;
}

static bool send_hello(int connection, const int descriptors[HELLO_DESCRIPTOR_COUNT])
{
    struct control_rights rights;
    struct iovec body = {&message, sizeof message.hello + text_bytes};
    struct msghdr header = {.msg_iov = &body, .msg_iovlen = 1};
    message.hello.descriptors = control_attach(&header, &rights, descriptors);
    return send_descriptors(connection, &header);
}

static void identify(uint64_t forked_from)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    struct control_hello *hello = &message.hello;
    hello->started_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    hello->clock_offset_ns = control_clock_offset_ns();
    hello->forked_from = forked_from;
    hello->request.pid = process.pid;
    hello->parent_pid = getppid();
    hello->image = process.image = hash_word(hash_word(hello->started_ns) + (uint64_t)process.pid);
}

static bool hand_over_ledger(uint64_t forked_from)
{
    int connection = connect_for_hello();
    if (connection < 0) {
        // A forked child is counted by its parent, and `tenure attach` speaks for itself.
        if (errno == ECONNREFUSED && !forked_from && !process.was_attached &&
            absence_is_news(recorder.name)) {
            tell_user("the recorder that " CONTROL_VARIABLE " names is not there",
                      ", so the program runs unmonitored; start 'tenure record' first, or unset "
                      "the variable\n");
        }
        return false;
    }
    int descriptors[HELLO_DESCRIPTOR_COUNT];
    int memfd = memfd_create(CONTROL_LEDGER_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    descriptors[HELLO_LEDGER] = memfd;
    descriptors[HELLO_PIDFD] = (int)raw_syscall(SYS_pidfd_open, process.pid);
    descriptors[HELLO_MEMORY] =
        (int)raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDONLY | O_CLOEXEC);
    descriptors[HELLO_PROGRAM] =
        forked_from
            ? -1
            : (int)raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    descriptors[HELLO_MAPS] =
        (int)raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    descriptors[HELLO_PAGEMAP] =
        (int)raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    bool sized = size_ledger(memfd);
    raw_syscall(SYS_fcntl, memfd, F_ADD_SEALS, F_SEAL_SHRINK);
    identify(forked_from);
    bool registered = memfd >= 0 && pages_open(memfd) && send_hello(connection, descriptors) &&
                      (sized || await_sizing(connection, memfd));
    for (unsigned i = 0; i < HELLO_DESCRIPTOR_COUNT; i++)
        raw_syscall(SYS_close, descriptors[i]);
    raw_syscall(SYS_close, connection);
    return registered;
}

struct errand {
    uint64_t forked_from;
    bool registered;
};

static int run_errand(void *argument)
{
    struct errand *errand = argument;
    for (int descriptor = 0; descriptor < DESCRIPTORS_NEEDED; descriptor++)
        raw_syscall(SYS_close, descriptor);
    errand->registered = hand_over_ledger(errand->forked_from);
    return 0;
}

// Returns the limit to restore.
static struct rlimit lift_descriptor_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return limit;
}

// A thread with its own copy of the descriptor table can make room without the program noticing.
static bool hand_over_from_own_table(uint64_t forked_from)
{
    static _Alignas(16) char stack[16 << 10];
    struct errand errand = {forked_from};
    unsigned long mask = raw_block_signals();
    struct rlimit limit = lift_descriptor_limit();
    clone(run_errand, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK,
          &errand);
    setrlimit(RLIMIT_NOFILE, &limit);
    raw_restore_signals(mask);
    return errand.registered;
}

bool registration_send(uint64_t forked_from)
{
    bool registered =
        hand_over_ledger(forked_from) || (errno == EMFILE && hand_over_from_own_table(forked_from));
    if (registered)
        exit_hold_arm();
    else if (ledger)
        pages_disconnect();
    return registered;
}

int registration_request_plan(const char **obstacle)
{
    int connection = connect_to_recorder(DOOR_REQUESTS);
    struct ucred peer = {0};
    socklen_t length = sizeof peer;
    raw_syscall(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &length);
    struct control_request request = message.hello.request;
    request.type = REQUEST_PLAN;
    // A plan is code that the program will run.
    bool is_trusted = peer.uid == 0 || peer.uid == geteuid();
    if (connection >= 0 && is_trusted &&
        raw_syscall(SYS_sendto, connection, &request, sizeof request, MSG_NOSIGNAL) > 0)
        return connection;
    raw_syscall(SYS_close, connection);
    *obstacle = is_trusted ? "the recorder could not be reached"
                           : "the recorder runs as another user, and not as root";
    return -1;
}

void registration_tell_of_loss(void)
{
    if (starter == process.pid && !process.confined)
        tell_user("the recorder ended before the program", "; the recording is incomplete\n");
}

void registration_take_leave(bool holds)
{
    if (!holds && starter != process.pid)
        return;
    int connection = connect_to_recorder(DOOR_REQUESTS);
    if (connection < 0) {
        if (errno == ECONNREFUSED && !process.changed_network)
            registration_tell_of_loss();
        return;
    }
    struct control_request request = message.hello.request;
    request.type = REQUEST_EXITING;
    if (holds)
        exit_hold_wait(connection, &request);
    raw_syscall(SYS_close, connection);
}
