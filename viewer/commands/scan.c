#include "commands/scan.h"

#include "support/client.h"

int scan_request(const struct process *process, bool pause, GError **error)
{
    if (process->state != PROCESS_RUNNING || !process->control) {
        fail_with(error, "process %d is no longer monitored, so it cannot be scanned",
                  process->pid);
        return -1;
    }
    struct control_request request = {.type = REQUEST_SCAN, .pid = process->pid, .status = pause};
    return client_send(process->control, request, NULL, error);
}
