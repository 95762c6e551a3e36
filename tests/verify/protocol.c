// Runs the agent's cells, pages and pointer map against the recorder's reader in one process,
// under ThreadSanitizer. Threads trade made-up blocks while ticks pass as fast as they can.
// Rows are left out: a sequence lock races by design.
#include "preload/base/pages.h"
#include "preload/base/process.h"
#include "preload/heap/block_map.h"
#include "preload/thread/thread.h"
#include "recorder/tally/reader.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 4, STEPS = 100000, BLOCKS = 4096, SITES = 300, FIRST_ADDRESS = 1 << 30 };
enum { FREE, BUSY, HELD };

// What the rest of the agent would provide.
PER_THREAD struct thread *thread_current;

struct ledger_site *journal_site(uint32_t site)
{
    fprintf(stderr, "site %u ran out of pages\n", site);
    abort();
}

// The sanitizer knows memory by its address, so the reader must use the agent's own mapping.
void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset)
{
    (void)address, (void)bytes, (void)protection, (void)flags, (void)file;
    return offset == 0 ? (void *)ledger : MAP_FAILED;
}

static _Atomic int states[BLOCKS];
static _Atomic int64_t expected_bytes[SITES + 1];
static int64_t folded_bytes[SITES + 1];
static _Atomic int running = THREADS;

static void flip(struct thread *thread, unsigned index, unsigned *seed)
{
    int state = atomic_exchange(&states[index], BUSY);
    uintptr_t address = FIRST_ADDRESS + index * 16UL + index / 128 * (1UL << BLOCK_MAP_REGION_BITS);
    struct block block = {1 + rand_r(seed) % (index % 64 == 63 ? 4000 : 16),
                          1 + rand_r(seed) % SITES, thread->tally.tick};
    if (state == BUSY)
        return;
    if (state == HELD) {
        block = block_map_remove(&thread->buckets, address);
        tally_release(&thread->tally, block.site, block.birth, 1, block.bytes);
    } else if (block_map_insert(&thread->buckets, block_map_find(address), address, block, false,
                                &(struct block){0})) {
        tally_acquire(&thread->tally, block.site, 1, block.bytes);
    }
    atomic_fetch_add_explicit(&expected_bytes[block.site],
                              state == HELD ? -block.bytes : block.bytes, memory_order_relaxed);
    states[index] = state == HELD ? FREE : HELD;
}

static void *work(void *argument)
{
    struct thread *thread = thread_current = argument;
    unsigned seed = thread->number;
    for (int step = 1; step <= STEPS; step++) {
        // Keeps pace with the reader, and so within the one mapping.
        while (step % 500 == 0 && thread->tally.tick == load_relaxed(&ledger->tick))
            sched_yield();
        uint32_t tick = load_relaxed(&ledger->tick);
        if (thread->tally.tick != tick)
            tally_advance(&thread->tally, tick);
        // Sheets appear under the other threads' feet.
        if (step % 2000 == 0)
            thread->buckets.removals = SHEET_EARNING_REMOVALS - 1;
        flip(thread, rand_r(&seed) % BLOCKS, &seed);
    }
    running--;
    return NULL;
}

static void fold(void *context, const struct cell_change *change)
{
    (void)context;
    folded_bytes[change->site] += change->acquired_bytes - change->released_bytes;
}

int main(void)
{
    process_page.phase = PHASE_MONITORED;
    process_thread_count = THREADS;
    static struct thread threads[THREADS];
    pthread_t ids[THREADS];
    int memfd = memfd_create("ledger", MFD_ALLOW_SEALING);
    if (ftruncate(memfd, (off_t)LEDGER_MAX_PAGES * LEDGER_PAGE_BYTES) != 0 ||
        fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK) != 0 || !pages_open(memfd))
        return 2;
    static const struct reader_visitor visitor = {.cell = fold};
    struct reader *reader = reader_open(memfd, &visitor, NULL);
    for (uint32_t i = 0; i < THREADS; i++) {
        threads[i].number = i;
        if (!tally_start(&threads[i].tally) ||
            pthread_create(&ids[i], NULL, work, &threads[i]) != 0)
            return 2;
    }
    uint32_t tick = 0;
    for (; running > 0; usleep(200))
        reader_observe(reader, ++tick, false);
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
    reader_observe(reader, ++tick, true);

    int agreeing = 0;
    for (int site = 1; site <= SITES; site++)
        agreeing += folded_bytes[site] == expected_bytes[site];
    printf("%d of %d sites agree%s\n", agreeing, SITES,
           reader_status(reader).damaged ? ", damaged" : "");
    return 0;
}
