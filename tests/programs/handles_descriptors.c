// Prints its descriptors as /proc lists them. Calls that need privileges count if they succeed.
// flags: -U_FORTIFY_SOURCE
#include "scenario.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <mqueue.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>

int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int folder, const char *path, int flags);
int __openat64_2(int folder, const char *path, int flags);

#define NUL "/dev/null"
#define KEEP(kind, call) EXPECT(kind, (call) >= 0)
#define TEMPLATE ((char[]){"fileXXXXXX"})

SCENARIO(opens)
{
    KEEP("file", open(NUL, O_RDONLY));
    KEEP("file", open64(NUL, O_RDONLY));
    KEEP("file", openat(AT_FDCWD, NUL, O_RDONLY));
    KEEP("file", openat64(AT_FDCWD, NUL, O_RDONLY));
    KEEP("file", __open_2(NUL, O_RDONLY));
    KEEP("file", __open64_2(NUL, O_RDONLY));
    KEEP("file", __openat_2(AT_FDCWD, NUL, O_RDONLY));
    KEEP("file", __openat64_2(AT_FDCWD, NUL, O_RDONLY));
    KEEP("file", creat(NUL, 0));
    KEEP("file", creat64(NUL, 0));
    CHECK(open("/missing", O_RDONLY) == -1 && errno == ENOENT);
}

SCENARIO(temporary)
{
    KEEP("file", open(".", O_TMPFILE | O_RDWR, 0600));
    KEEP("file", mkstemp(TEMPLATE));
    KEEP("file", mkstemp64(TEMPLATE));
    KEEP("file", mkostemp(TEMPLATE, 0));
    KEEP("file", mkostemp64(TEMPLATE, 0));
    KEEP("file", mkstemps(TEMPLATE, 0));
    KEEP("file", mkstemps64(TEMPLATE, 0));
    KEEP("file", mkostemps(TEMPLATE, 0, 0));
    KEEP("file", mkostemps64(TEMPLATE, 0, 0));
    KEEP("file", memfd_create("memory", 0));
    char name[32];
    snprintf(name, sizeof name, "/tenure-test-%d", getpid());
    KEEP("file", shm_open(name, O_CREAT | O_RDWR, 0600));
    KEEP("file", mq_open(name, O_CREAT | O_RDWR, 0600, NULL));
    mq_close(mq_open(name, O_RDWR));
    shm_unlink(name);
    mq_unlink(name);
}

SCENARIO(from_other_processes)
{
    int self = pidfd_open(getpid(), 0);
    EXPECT("file", pidfd_getfd(self, STDOUT_FILENO, 0) >= 0);
    close(self);
    int terminal = -1;
    pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    if (child == 0)
        _exit(0);
    expect_success(child);
    KEEP("file", terminal);
}

SCENARIO(special)
{
    sigset_t none;
    sigemptyset(&none);
    int pair[2];
    KEEP("file", epoll_create(1));
    KEEP("file", epoll_create1(0));
    KEEP("file", eventfd(0, 0));
    KEEP("file", signalfd(signalfd(-1, &none, 0), &none, 0));
    KEEP("file", timerfd_create(CLOCK_MONOTONIC, 0));
    KEEP("file", inotify_init());
    KEEP("file", inotify_init1(0));
    KEEP("file", pidfd_open(getpid(), 0));
    KEEP("file", posix_openpt(O_RDWR | O_NOCTTY));
    KEEP("file", getpt());
    EXPECT("file", 2 * !openpty(&pair[0], &pair[1], NULL, NULL, NULL));
    EXPECT("file", 2 * !pipe(pair));
    EXPECT("file", 2 * !pipe2(pair, 0));
}

SCENARIO(streams)
{
    CHECK(fopen(NUL, "r") && fopen64(NUL, "r") && tmpfile() && tmpfile64() && opendir("/"));
    CHECK(setmntent(NUL, "r") && freopen(NUL, "w", fopen(NUL, "r")) && popen("true", "r"));
    CHECK(!freopen("/missing/file", "r", fopen(NUL, "r")));
    EXPECT("file", 8);
}

SCENARIO(copies)
{
    int original = open(NUL, O_RDONLY);
    CHECK(dup2(original, original) == original && dup2(-1, original) == -1);
    KEEP("file", dup(original));
    KEEP("file", dup2(original, socket(AF_UNIX, SOCK_STREAM, 0)));
    KEEP("file", dup3(original, 200, 0));
    KEEP("file", fcntl(original, F_DUPFD, 0));
    KEEP("file", fcntl64(original, F_DUPFD_CLOEXEC, 0));
    close(original);
}

SCENARIO(sockets)
{
    struct sockaddr_un address = {AF_UNIX, "listener"};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    unlink(address.sun_path);
    CHECK(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 2) == 0);
    for (int i = 0; i < 2; i++)
        CHECK(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0);
    CHECK(accept(listener, NULL, NULL) >= 0 && accept4(listener, NULL, NULL, 0) >= 0);
    EXPECT("socket", 5);
}

SCENARIO(passed)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    int sent[] = {open(NUL, O_RDONLY), ends[0]};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof sent)] = "";
    struct mmsghdr batch = {.msg_hdr = {.msg_control = control, .msg_controllen = sizeof control}};
    struct cmsghdr *header = CMSG_FIRSTHDR(&batch.msg_hdr);
    *header = (struct cmsghdr){CMSG_LEN(sizeof sent), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), sent, sizeof sent);
    CHECK(sendmsg(ends[0], &batch.msg_hdr, 0) == 0 && sendmsg(ends[0], &batch.msg_hdr, 0) == 0);
    CHECK(recvmsg(ends[1], &batch.msg_hdr, 0) == 0 && recvmmsg(ends[1], &batch, 1, 0, NULL) == 1);
    EXPECT("file", 3);
    EXPECT("socket", 4);
}

SCENARIO(closes)
{
    close(open(NUL, O_RDONLY));
    fclose(fopen(NUL, "r"));
    fclose(fdopen(open(NUL, O_RDONLY), "r"));
    fclose(fmemopen(NULL, 1, "r+"));
    closedir(opendir("/"));
    closedir(fdopendir(open("/", O_RDONLY)));
    endmntent(setmntent(NUL, "r"));
    pclose(popen("true", "r"));
    syscall(SYS_close, open(NUL, O_RDONLY));
    for (int copy = 300; copy < 310; copy++)
        dup2(200, copy);
    closefrom(305);
    EXPECT("file", close_range(300, 303, 0) == 0 ? 1 : 5);
    close_range(304, 304, CLOSE_RANGE_CLOEXEC);
}

SCENARIO(closed_in_a_vfork_child)
{
    int kept = open(NUL, O_RDONLY);
    pid_t child = vfork(); // NOLINT(*vfork)
    if (child == 0)
        _exit(close(kept)); // NOLINT(*Vfork)
    expect_success(child);
    EXPECT("file", 1);
}

SCENARIO(listing)
{
    DIR *folder = opendir("/proc/self/fd");
    for (struct dirent *entry = NULL; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && strtol(entry->d_name, NULL, 10) != dirfd(folder))
            printf("open %s\n", entry->d_name);
    closedir(folder);
}
