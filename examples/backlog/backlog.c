// backlog [--fixed]: hands documents to a thread pool faster than two threads can index them,
// until SIGTERM.
//
// The fault: the pool adds a thread only when its queue is full, and an unbounded queue never is.
// Every queued document is reachable, and all are freed at shutdown, so a check at exit finds
// nothing. The fix is a bound.
#include <err.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

enum { CORE_THREADS = 2, MAX_THREADS = 16, QUEUE_BOUND = 32 };
enum { ARRIVAL_US = 1000, INDEXING_US = 8000 };

struct document {
    STAILQ_ENTRY(document) link;
    char text[8000];
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_room;
    STAILQ_HEAD(, document) queue;
    long queued, capacity;
    pthread_t threads[MAX_THREADS];
    int thread_count;
    bool closing;
};

static volatile sig_atomic_t stopping;

static void stop(int signal)
{
    stopping = signal;
}

static struct document *receive_document(void)
{
    usleep(ARRIVAL_US);
    struct document *document = malloc(sizeof *document); // FAULT: queued without a bound
    if (document == NULL)
        err(1, "receiving a document");
    memset(document->text, 'w', sizeof document->text);
    return document;
}

// Returns NULL once the pool is closing and its queue is empty.
static struct document *pool_take(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->queued == 0 && !pool->closing)
        pthread_cond_wait(&pool->has_work, &pool->lock);
    struct document *document = STAILQ_FIRST(&pool->queue);
    if (document != NULL) {
        STAILQ_REMOVE_HEAD(&pool->queue, link);
        pool->queued--;
        pthread_cond_signal(&pool->has_room);
    }
    pthread_mutex_unlock(&pool->lock);
    return document;
}

static void *index_documents(void *pool)
{
    for (struct document *document; (document = pool_take(pool)) != NULL; free(document))
        if (!stopping)
            usleep(INDEXING_US);
    return NULL;
}

static void pool_submit(struct pool *pool, struct document *document)
{
    pthread_mutex_lock(&pool->lock);
    int wanted = pool->queued == pool->capacity ? MAX_THREADS : CORE_THREADS;
    if (pool->thread_count < wanted &&
        pthread_create(&pool->threads[pool->thread_count++], NULL, index_documents, pool) != 0)
        errx(1, "cannot start a thread");
    while (pool->queued == pool->capacity)
        pthread_cond_wait(&pool->has_room, &pool->lock);
    STAILQ_INSERT_TAIL(&pool->queue, document, link);
    pool->queued++;
    pthread_cond_signal(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
}

static void pool_close(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    warnx("stopping with %d threads and %ld queued", pool->thread_count, pool->queued);
    pool->closing = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
}

int main(int argc, char **argv)
{
    bool fixed = argc == 2 && strcmp(argv[1], "--fixed") == 0;
    if (argc != 1 + fixed)
        errx(2, "usage: backlog [--fixed]");
    signal(SIGTERM, stop);

    struct pool pool = {
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .has_room = PTHREAD_COND_INITIALIZER,
        .queue = STAILQ_HEAD_INITIALIZER(pool.queue),
        .capacity = fixed ? QUEUE_BOUND : LONG_MAX,
    };
    while (!stopping)
        pool_submit(&pool, receive_document());
    pool_close(&pool);
    return 0;
}
