#include "preload/thread/journal.h"

#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/thread/thread.h"

#include <string.h>

enum { CHUNK_SITES = 4096 };

static PER_PROCESS _Atomic(void *) site_chunks[LEDGER_MAX_SITES / CHUNK_SITES];

struct ledger_site **journal_place_of_site(uint32_t site)
{
    struct ledger_site **chunk =
        site < LEDGER_MAX_SITES
            ? memory_install(&site_chunks[site / CHUNK_SITES], CHUNK_SITES * sizeof(void *), false)
            : NULL;
    return chunk ? chunk + site % CHUNK_SITES : NULL;
}

struct ledger_site *journal_site(uint32_t site)
{
    struct ledger_site **chunk = site < LEDGER_MAX_SITES ? site_chunks[site / CHUNK_SITES] : NULL;
    return chunk ? chunk[site % CHUNK_SITES] : NULL;
}

void *journal_begin(struct thread *thread, enum ledger_record_type type, size_t bytes)
{
    bool is_event = type >= RECORD_WARNING;
    struct journal *journal = is_event ? &thread->events : &thread->definitions;
    bytes = align_up(bytes, sizeof(uint64_t));
    ASSERT(bytes <= LEDGER_PAYLOAD_BYTES);
    if (!journal->page || journal->used + bytes > LEDGER_PAYLOAD_BYTES) {
        struct ledger_page *page = pages_claim(is_event ? PAGE_EVENTS : PAGE_DEFINITIONS, 0, 0);
        if (!page) {
            pages_note_loss(is_event ? LOSS_EVENTS : LOSS_SITES);
            return NULL;
        }
        struct ledger_page *full = journal->page;
        *journal = (struct journal){.page = page};
        if (full)
            pages_seal(full);
    }
    struct ledger_record *record = memset(journal->page->payload + journal->used, 0, bytes);
    record->type = type;
    record->bytes = (uint16_t)bytes;
    journal->used += bytes;
    return record;
}

void journal_publish(struct ledger_record *record)
{
    struct ledger_page *page = page_of(record);
    store_release(&page->used, (uint32_t)((unsigned char *)record - page->payload) + record->bytes);
}

void journal_discard_unpublished(struct journal *journal)
{
    journal->used = journal->page ? load_relaxed(&journal->page->used) : 0;
}

void journal_warn(struct thread *thread, const char *const parts[])
{
    size_t room = 0;
    for (const char *const *part = parts; *part; part++)
        room += strnlen(*part, JOURNAL_TEXT_BYTES - room);
    struct ledger_warning *warning =
        journal_begin(thread, RECORD_WARNING, sizeof *warning + room + 1);
    if (!warning)
        return;
    char *end = warning->text;
    for (const char *const *part = parts; *part; part++)
        end = mempcpy(end, *part, strnlen(*part, (size_t)(warning->text + room - end)));
    journal_publish(&warning->record);
}
