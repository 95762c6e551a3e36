// indexer DATABASE ROWS_PER_SECOND [--fixed]: feeds a catalogue of books to a search server.
//
// It has two faults. catalogue_find_author prepares a statement for each row and never closes it,
// and every batch stays in a list that only a retry would need.
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "catalogue.h"

enum { BATCH_ROWS = 5000, ROWS_PER_POST = 100 };

struct batch {
    struct batch *previous;
    int count;
    struct book books[BATCH_ROWS];
};

bool fixed;
static struct batch *sent_batches;
static int rows_per_second;
static long rows_posted, bytes_posted;

static struct batch *read_batch(int after)
{
    struct batch *batch = malloc(sizeof *batch); // FAULT: kept in sent_batches for ever
    if (batch == NULL)
        err(1, "reading a batch");
    batch->count = catalogue_read_books(after, BATCH_ROWS, batch->books);
    return batch;
}

// Stands in for a search server that takes documents at a fixed rate.
static void post_document(const char *title, const char *author)
{
    bytes_posted += strlen(title) + strlen(author);
    if (rows_posted++ % ROWS_PER_POST != 0)
        return;
    static struct timespec due;
    if (due.tv_sec == 0)
        clock_gettime(CLOCK_MONOTONIC, &due);
    due.tv_nsec += 1000000000L * ROWS_PER_POST / rows_per_second;
    due.tv_sec += due.tv_nsec / 1000000000;
    due.tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

static void index_batch(const struct batch *batch)
{
    for (int row = 0; row < batch->count; row++) {
        char author[TEXT_BYTES];
        catalogue_find_author(batch->books[row].author, author);
        post_document(batch->books[row].title, author);
    }
}

int main(int argc, char **argv)
{
    fixed = argc == 4 && strcmp(argv[3], "--fixed") == 0;
    if (argc != 3 + fixed || (rows_per_second = atoi(argv[2])) <= 0)
        errx(2, "usage: indexer DATABASE ROWS_PER_SECOND [--fixed]");

    catalogue_open(argv[1]);
    for (int last_id = 0;;) {
        struct batch *batch = read_batch(last_id);
        if (batch->count == 0) {
            free(batch);
            break;
        }
        index_batch(batch);
        last_id = batch->books[batch->count - 1].id;

        if (fixed) {
            free(batch);
        } else {
            batch->previous = sent_batches;
            sent_batches = batch;
        }
    }
    catalogue_close();
    printf("indexed %ld rows, %ld bytes\n", rows_posted, bytes_posted);
    return 0;
}
