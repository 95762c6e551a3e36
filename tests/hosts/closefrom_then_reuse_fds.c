// Drops all descriptors above stderr with closefrom, close_range and the raw system call in turn.
// Each time it fills the low numbers with sockets and checks that their traffic is untouched.
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "host.h"

static void *allocate(void *unused)
{
    churn(5000);
    return unused;
}

// A new thread brings a stack that no unwinder has seen yet.
static void allocate_in_new_thread(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, allocate, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

enum { FIRST = 3, END = 35 };

static void open_sockets(void)
{
    for (int fd = FIRST; fd < END; fd += 2) {
        int pair[2];
        CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
        CHECK(pair[0] == fd && pair[1] == fd + 1);
        CHECK(write(pair[0], "hello", 5) == 5 && write(pair[1], "hello", 5) == 5);
    }
}

static void check_sockets(void)
{
    for (int fd = FIRST; fd < END; fd++) {
        char text[64];
        CHECK(read(fd, text, sizeof text) == 5 && memcmp(text, "hello", 5) == 0);
    }
}

int main(void)
{
    churn(100);
    for (int round = 0; round < 3; round++) {
        if (round == 0)
            closefrom(FIRST);
        else if ((round == 1 ? close_range(FIRST, ~0U, 0)
                             : syscall(SYS_close_range, FIRST, ~0U, 0)) != 0) {
            CHECK(errno == ENOSYS);
            closefrom(FIRST);
        }
        open_sockets();
        allocate_in_new_thread();
        if (round == 2)
            planted_leak();
        check_sockets();
    }
    closefrom(FIRST);
    puts("ok");
    return 0;
}
