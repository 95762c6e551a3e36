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
    if (total)
        fprintf(stderr, "\r%s: %s of %s\033[K", progress->activity, words_count((int64_t)done).text,
                words_count((int64_t)total).text);
    else
        fprintf(stderr, "\r%s %c\033[K", progress->activity, "|/-\\"[now / REDRAW_US % 4]);
}

void progress_finish(struct progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}

void progress_disable(void)
{
    disabled = true;
}
