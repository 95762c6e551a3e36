// tenure top: sets things up, and runs the main loop.
#include "cli/command.h"
#include "cli/output.h"
#include "report/running.h"
#include "text/progress.h"
#include "top/top.h"

#include <glib-unix.h>
#include <unistd.h>

static struct top top;
static int ending_signal;

static void on_news(void)
{
    top_relist(&top);
    layout_draw(&top);
}

static gboolean on_input(G_GNUC_UNUSED int descriptor, GIOCondition condition,
                         G_GNUC_UNUSED void *data)
{
    if (condition & (G_IO_HUP | G_IO_ERR | G_IO_NVAL)) { // The terminal is gone.
        g_main_loop_quit(top.loop);
        return G_SOURCE_REMOVE;
    }
    // What is typed after q is the shell's.
    for (int key; g_main_loop_is_running(top.loop) && (key = screen_key()) != PRESS_NONE;)
        keys_press(&top, key);
    top.feed.wish.details =
        top.sheet == SHEET_SITE || top.view == VIEW_PEERS || top.view == VIEW_STATEMENTS;
    layout_draw(&top);
    g_autoptr(GError) error = NULL;
    if (!model_check(top.feed.shown->model, &error)) {
        top_say(&top, "%s", error->message);
        layout_draw(&top);
    }
    return G_SOURCE_CONTINUE;
}

static gboolean on_resize(G_GNUC_UNUSED void *data)
{
    screen_resize();
    layout_draw(&top);
    return G_SOURCE_CONTINUE;
}

static gboolean on_ending(void *signal_number)
{
    ending_signal = GPOINTER_TO_INT(signal_number);
    g_main_loop_quit(top.loop);
    return G_SOURCE_CONTINUE;
}

static int offer_processes(GError **error)
{
    g_autoptr(Model) model = running_open();
    g_autoptr(GPtrArray) running = running_processes(model);
    if (running->len == 0)
        return cli_fail(error, "there is no recording in this directory, and nothing is monitored; "
                               "start with 'tenure run -- PROGRAM' or 'tenure attach PID'");
    running_print(running);
    return cli_fail(error,
                    "there is no recording in this directory; name one of these processes, as in "
                    "'tenure top %d'",
                    processes_main(running)->pid);
}

static int run_top(char **arguments, GError **error)
{
    g_autoptr(GPtrArray) newest = *arguments ? NULL : targets_resolve(NULL, NULL);
    if (!*arguments && !newest)
        return offer_processes(error);
    top = (struct top){
        .feed.on_news = on_news,
        .loop = g_main_loop_new(NULL, false),
        .rows = g_array_new(false, false, sizeof(struct row)),
        .search = g_string_new(NULL),
        .unfolded = g_hash_table_new(NULL, NULL),
    };
    if (!screen_check(error) || !feed_open(&top.feed, (const char *const *)arguments, error))
        return EXIT_TROUBLE;
    progress_disable();

    // These come first, so that curses leaves the signals to us.
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        g_unix_signal_add(endings[i], on_ending, GINT_TO_POINTER(endings[i]));
    g_unix_signal_add(SIGWINCH, on_resize, NULL);
    g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_input, NULL);
    if (!screen_open(error))
        return EXIT_TROUBLE;
    top_relist(&top);
    layout_draw(&top);
    g_main_loop_run(top.loop);
    screen_close();
    return ending_signal ? 128 + ending_signal : 0;
}

COMMAND(top, .order = 40, .arguments = "[TARGET...]",
        .summary = "Watch generations, limits and leaking sites on a full screen",
        .description =
            "Shows a running process or a finished recording: whether it leaks, where, and how "
            "long is left. Enter opens a site, ? lists the keys and q quits.\n\n"
            "A TARGET is a pid, a recording, FILE:PID or a directory of recordings. The default is "
            "the newest recording in the current directory; if there is none, the "
            "monitored processes are listed.",
        .more_options = selection_options, .run = run_top);
