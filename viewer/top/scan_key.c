// Asks for a reachability scan of the process in focus. Keys go on working while it runs.
#include "top/top.h"

#include "commands/scan.h"
#include "support/client.h"

#include <glib-unix.h>
#include <unistd.h>

static gboolean on_reply(int connection, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    enum { READY_MS = 100 };
    struct top *top = data;
    g_autoptr(GError) error = NULL;
    g_autofree char *reply = client_read_reply(connection, READY_MS, &error);
    close(connection);
    top->scanning = false;
    if (reply) {
        top_say(top, "The scan is done. Enter shows what a site has lost and retains.");
        feed_hurry(&top->feed);
    } else {
        top_say(top, "%s", error->message);
    }
    layout_draw(top);
    return G_SOURCE_REMOVE;
}

void scan_start(struct top *top)
{
    const struct process *process = top_process(top);
    if (top->scanning)
        return;
    if (process->rewound) {
        top_say(top, "Only the present can be scanned. Press n to go there.");
        return;
    }
    g_autoptr(GError) error = NULL;
    int connection = scan_request(process, false, &error);
    top->scanning = connection >= 0;
    if (top->scanning) {
        top_hold_focus(top);
        g_unix_fd_add(connection, G_IO_IN | G_IO_HUP | G_IO_ERR, on_reply, top);
    } else {
        top_say(top, "%s", error->message);
    }
}
