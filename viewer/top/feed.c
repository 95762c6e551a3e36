#include "top/feed.h"

#include "support/cpu_time.h"
#include "top/listing.h"

#include <malloc.h>
#include <signal.h>

enum {
    POLL_MS = 250,
    LEAST_PACE_US = 900000,
    REST_PER_IDLE_WORK = 100,    // Snapshots take 1% of a core at the most,
    REST_PER_WORK = 40,          // or 2.5% while sites change,
    REST_PER_DETAILED_WORK = 10, // or 10% while the screen has nothing else to go by.
    REST_PER_FOLLOWING = 10,
    REST_PER_LOOK = 200, // For news.
};

// Digests that tell whether a model has moved on.
struct progress_marks {
    uint64_t ticks;  // Worth a snapshot when one is due.
    uint64_t events; // The process in focus ended or was scanned: worth one at once.
};

struct feed_private {
    GThreadPool *thread;
    bool hurry;
    int64_t taken_at;
    int64_t work_us;       // CPU time that the shown snapshot took.
    uint64_t judged_ticks; // Its mark when it was taken.
    bool sites_change;     // Whether any did at the last tick that was followed.
    int64_t rests_until;
    int64_t follows_at;
    uint64_t shown_digest; // Of the listing from which the model was opened.
    struct job *job;       // The thread owns it, and all that follows, until `finish`.
    struct listing listing;
    struct model *spare;
    uint64_t spare_digest;
    struct snapshot *stale; // The last one taken of `spare`.
};

struct job {
    struct feed *feed;
    struct wish wish;
    bool hurried;
    bool due;
    bool is_rare; // Snapshots cost so much that they are taken rarely.
    struct process_key in_focus;
    struct progress_marks shown;
    struct snapshot *taken;
    int64_t work_us;
    int64_t look_us; // Spent in finding that there was no news.
    GError *error;
};

static struct progress_marks marks_of(const struct model *model, struct process_key in_focus)
{
    struct progress_marks marks = {0};
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        uint64_t events = (process->scans->len * 8 + process->state) * 4 + process->final * 2 +
                          (process->oom_killed > 0);
        marks.ticks =
            marks.ticks * 1000003 + process->observed_at + process->warnings->len + events;
        if (process_has_key(process, in_focus))
            marks.events = events;
    }
    return marks;
}

static bool ready_spare(struct job *job)
{
    struct feed_private *private = job->feed->private;
    if ((job->due || job->hurried) && !listing_update(&private->listing, &job->error))
        return false;
    if (private->spare_digest != private->listing.digest ||
        (private->spare && model_is_littered(private->spare)))
        g_clear_pointer(&private->spare, model_free);
    private->spare_digest = private->listing.digest;
    private->spare = private->spare ?: listing_model(&private->listing, &job->error);
    return private->spare != NULL;
}

static bool has_news(struct job *job, struct model *model)
{
    if (!model_refresh(model, NULL, &job->error))
        return false;
    struct progress_marks marks = marks_of(model, job->in_focus);
    return marks.events != job->shown.events || (job->due && marks.ticks != job->shown.ticks);
}

static void set_pace(struct feed *feed)
{
    int rest = feed->private->sites_change ? REST_PER_WORK : REST_PER_IDLE_WORK;
    feed->pace_us = MAX(LEAST_PACE_US, feed->private->work_us *
                                           (feed->wish.details ? REST_PER_DETAILED_WORK : rest));
}

static void note_work(struct feed *feed, int64_t work_us)
{
    struct feed_private *private = feed->private;
    private->work_us = work_us;
    private->judged_ticks = marks_of(feed->shown->model, (struct process_key){0}).ticks;
    private->taken_at = g_get_monotonic_time();
    set_pace(feed);
}

static void follow(struct feed *feed)
{
    struct feed_private *private = feed->private;
    if (feed->pace_us == LEAST_PACE_US || feed->wish.details ||
        g_get_monotonic_time() < private->follows_at)
        return;
    int64_t before_us = thread_cpu_us();
    enum movement movement = snapshot_follow(feed->shown);
    if (movement) {
        private->sites_change = movement == MOVED_SITES;
        feed->on_news();
    }
    private->follows_at =
        g_get_monotonic_time() + (thread_cpu_us() - before_us) * REST_PER_FOLLOWING;
}

static gboolean poll_recordings(void *data);

static gboolean finish(void *data)
{
    g_autofree struct job *job = data;
    struct feed *feed = job->feed;
    struct feed_private *private = feed->private;
    private->job = NULL;
    bool outdated = (!job->hurried && (feed->wish.paused || feed->wish.moment)) ||
                    (job->taken && feed->wish.focus.path &&
                     !process_has_key(job->taken->process, feed->wish.focus) &&
                     process_with_key(job->taken->model, feed->wish.focus));
    private->stale = job->taken;
    if (job->taken && !outdated) {
        private->stale = feed->shown;
        private->spare = feed->shown->model;
        uint64_t digest = private->shown_digest;
        private->shown_digest = private->spare_digest;
        private->spare_digest = digest;
        feed->shown = job->taken;
        note_work(feed, job->work_us);
    }
    private->rests_until = g_get_monotonic_time() + job->look_us * REST_PER_LOOK;
    g_autofree char *failure_before = feed->failure;
    feed->failure = job->error ? g_strdup(job->error->message) : NULL;
    g_clear_error(&job->error);
    if (job->hurried || feed->shown == job->taken || g_strcmp0(feed->failure, failure_before) != 0)
        feed->on_news();
    if (private->hurry)
        poll_recordings(feed);
    return G_SOURCE_REMOVE;
}

// The next snapshot reads the running processes afresh, so until then they only take up memory.
static void let_go(const struct model *model)
{
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; i < processes->len; i++)
        if (((struct process *)processes->pdata[i])->state == PROCESS_RUNNING)
            process_shed(processes->pdata[i]);
    malloc_trim(0);
}

static void work(void *data, G_GNUC_UNUSED void *unused)
{
    struct job *job = data;
    struct feed_private *private = job->feed->private;
    int64_t before_us = thread_cpu_us();
    if (private->stale && job->is_rare)
        let_go(private->stale->model);
    g_clear_pointer(&private->stale, snapshot_free);
    bool is_routine = private->spare != NULL;
    int64_t looked_from_us = thread_cpu_us();
    if (ready_spare(job) && (job->hurried || has_news(job, private->spare)))
        job->taken = snapshot_take(private->spare, job->wish.focus, job->wish.moment, &job->error);
    else if (is_routine || job->error)
        job->look_us = thread_cpu_us() - looked_from_us;
    if (job->taken && job->wish.tree)
        snapshot_grow_tree(job->taken, INT64_MAX);
    job->work_us = thread_cpu_us() - before_us;
    g_idle_add(finish, job);
}

static gboolean poll_recordings(void *data)
{
    struct feed *feed = data;
    struct feed_private *private = feed->private;
    bool held = feed->wish.paused || feed->wish.moment;
    set_pace(feed);
    if (!held && !private->hurry)
        follow(feed);
    bool rests = held || g_get_monotonic_time() < private->rests_until;
    if (private->job || (rests && !private->hurry))
        return G_SOURCE_CONTINUE;
    struct process_key in_focus = process_key_of(feed->shown->process);
    private->job = g_new(struct job, 1);
    *private->job = (struct job){
        .feed = feed,
        .wish = feed->wish,
        .hurried = private->hurry,
        .due = g_get_monotonic_time() - private->taken_at >= feed->pace_us,
        .is_rare = feed->pace_us > LEAST_PACE_US,
        .in_focus = in_focus,
        .shown = {private->judged_ticks, marks_of(feed->shown->model, in_focus).events},
    };
    private->hurry = false;
    g_thread_pool_push(private->thread, private->job, NULL);
    return G_SOURCE_CONTINUE;
}

void feed_hurry(struct feed *feed)
{
    feed->private->hurry = true;
    poll_recordings(feed);
}

bool feed_is_hurrying(const struct feed *feed)
{
    return feed->private->hurry || (feed->private->job && feed->private->job->hurried);
}

// Curses must get its stop signal in the thread that draws.
static GThreadPool *start_thread(GError **error)
{
    sigset_t stop;
    sigset_t before;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &stop, &before);
    GThreadPool *thread = g_thread_pool_new(work, NULL, 1, true, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

bool feed_open(struct feed *feed, const char *const *targets, GError **error)
{
    struct feed_private *private = feed->private = g_new0(struct feed_private, 1);
    if (!listing_open(&private->listing, targets, error))
        return false;
    private->shown_digest = private->listing.digest;
    struct model *model = model_open(targets, &selection_given, error);
    if (!model)
        return false;
    const struct process *first = model_main_process(model);
    if (first->rewound)
        feed->wish = (struct wish){process_key_of(first), first->observed_at};
    selection_given.moment = (struct moment){0}; // From here on, `feed->wish` chooses the moment.

    int64_t before_us = thread_cpu_us();
    feed->shown = snapshot_take(model, feed->wish.focus, feed->wish.moment, error);
    if (!feed->shown)
        return false;
    note_work(feed, thread_cpu_us() - before_us);
    private->thread = start_thread(error);
    g_timeout_add(POLL_MS, poll_recordings, feed);
    return private->thread != NULL;
}
