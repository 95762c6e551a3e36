#include "preload/life/planning.h"

#include "ledger/raw_syscall.h"
#include "preload/base/process.h"
#include "preload/life/exit_hold.h"
#include "preload/life/registration.h"

#include <string.h>

enum { NAP_MS = 50, GREETING_MS = 5000, PLAN_MS = 30000 };

static long receive(int connection, void *message, size_t bytes, int patience_ms)
{
    struct pollfd ready = {.fd = connection, .events = POLLIN};
    for (; patience_ms > 0 && arch_poll(&ready, 1, NAP_MS) <= 0; patience_ms -= NAP_MS)
        if (!recorder_may_answer(connection))
            break;
    return raw_syscall(SYS_recvfrom, connection, message, bytes, 0);
}

static bool send_query(int connection, const struct plan_query *query, int file)
{
    int descriptors[HELLO_DESCRIPTOR_COUNT];
    memset(descriptors, -1, sizeof descriptors);
    descriptors[0] = file;
    struct control_rights rights;
    struct iovec body = {(void *)query, sizeof *query};
    struct msghdr header = {.msg_iov = &body, .msg_iovlen = 1};
    control_attach(&header, &rights, descriptors);
    return raw_syscall(SYS_sendmsg, connection, &header, MSG_NOSIGNAL) > 0;
}

const char *planning_ask(const struct plan_query *query, int file, struct plan *plan)
{
    const char *obstacle = "the program's sandbox keeps it from the recorder";
    int connection = process.confined ? -1 : registration_request_plan(&obstacle);
    if (connection < 0)
        return obstacle;
    char greeting = 0;
    bool answered = receive(connection, &greeting, sizeof greeting, GREETING_MS) > 0 &&
                    send_query(connection, query, file);
    long bytes = answered ? receive(connection, plan, sizeof *plan, PLAN_MS) : 0;
    raw_syscall(SYS_close, connection);
    return bytes == (long)plan_bytes(plan) ? NULL
                                           : "the recorder or its " PLANNER_NAME " did not answer";
}
