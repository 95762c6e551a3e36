#include "text/progress.h"

#include "text/words.h"

#include <stdio.h>
#include <unistd.h>

enum { FIRST_DELAY_US = 500000, REDRAW_US = 100000 };

static bool disabled;

struct progress progress_start(const char *activity)
{
    bool wanted = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return (struct progress){
        .activity = activity,
        .due_at = wanted ? g_get_monotonic_time() + FIRST_DELAY_US : INT64_MAX,
    };
}

void progress_update(struct progress *progress, size_t done, size_t total)
{
    int64_t now = g_get_monotonic_time();
    if (disabled || now < progress->due_at)
        return;
    progress->due_at = now + REDRAW_US;
    progress->shown = true;
    fprintf(stderr, "\r%s", progress->activity);
    if (total)
        fprintf(stderr, ": %s of %s", words_count((int64_t)done).text,
                words_count((int64_t)total).text);
    fprintf(stderr, " %c\033[K", "|/-\\"[now / REDRAW_US % 4]);
}

void progress_finish(struct progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}

struct progress_ticker {
    struct progress progress;
    size_t total;
    GAsyncQueue *steps; // A step is the ticker itself, and the end is its queue.
    GThread *thread;
};

static void *keep_moving(void *context)
{
    struct progress_ticker *ticker = context;
    size_t done = 0;
    for (void *news;
         (news = g_async_queue_timeout_pop(ticker->steps, REDRAW_US)) != ticker->steps;) {
        done += news != NULL;
        progress_update(&ticker->progress, done, ticker->total);
    }
    progress_finish(&ticker->progress);
    return NULL;
}

struct progress_ticker *progress_ticker_start(const char *activity, size_t total)
{
    struct progress_ticker *ticker = g_new(struct progress_ticker, 1);
    *ticker = (struct progress_ticker){progress_start(activity), total, g_async_queue_new()};
    if (ticker->progress.due_at != INT64_MAX)
        ticker->thread = g_thread_try_new("progress", keep_moving, ticker, NULL);
    return ticker;
}

void progress_ticker_step(struct progress_ticker *ticker)
{
    g_async_queue_push(ticker->steps, ticker);
}

void progress_ticker_finish(struct progress_ticker *ticker)
{
    g_async_queue_push(ticker->steps, ticker->steps);
    if (ticker->thread)
        g_thread_join(ticker->thread);
    g_async_queue_unref(ticker->steps);
    g_free(ticker);
}

void progress_disable(void)
{
    disabled = true;
}
