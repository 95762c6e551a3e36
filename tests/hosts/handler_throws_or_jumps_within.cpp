// A timer's handler first jumps within itself, which must not disturb the hook that it has
// interrupted, and then leaves by an exception.
// flags: -fnon-call-exceptions
#include <setjmp.h>
#include <signal.h>
#include <sys/socket.h>

#include "host.h"

static volatile int alarms;

static void time_out(int)
{
    jmp_buf here;
    if (!setjmp(here))
        longjmp(here, 1);
    alarms = alarms + 1;
    if (alarms % 2 == 0)
        throw 1;
    ualarm(200, 0);
}

__attribute__((noipa)) static void write_until_interrupted(int unconnected)
{
    for (ualarm(200, 0);;)
        CHECK(write(unconnected, "", 0) == -1);
}

int main()
{
    struct sigaction action = {};
    action.sa_handler = time_out;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGALRM, &action, nullptr);
    int unconnected = socket(AF_UNIX, SOCK_STREAM, 0);
    for (int timeouts = 0; timeouts < 300;) {
        try {
            write_until_interrupted(unconnected);
        } catch (int) {
            timeouts++;
        }
    }
    planted_leak();
    puts("ok");
    return 0;
}
