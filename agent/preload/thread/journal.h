// Appends records to the calling thread's definition and event pages.
#pragma once

#include "ledger/records.h"
#include "preload/base/base.h"

struct thread;

struct journal {
    struct ledger_page *page;
    uint32_t used;
};

// The most text that fits in a record of any type.
enum { JOURNAL_TEXT_BYTES = LEDGER_PAYLOAD_BYTES - 128 };

// Zeroed room for a record, or NULL. The recorder sees it only after journal_publish, which must
// come before the thread's next journal_begin.
void *journal_begin(struct thread *thread, enum ledger_record_type type, size_t bytes);
void journal_publish(struct ledger_record *record);
void journal_discard_unpublished(struct journal *journal);

// Where the definer of a site notes its record, or NULL if there is no room; and that record.
struct ledger_site **journal_place_of_site(uint32_t site);
struct ledger_site *journal_site(uint32_t site); // NULL if there is none.

// Tells the report what tenure cannot see. The parts, ending with NULL, make one sentence.
void journal_warn(struct thread *thread, const char *const parts[]);
#define JOURNAL_WARN(thread, ...) journal_warn(thread, (const char *const[]){__VA_ARGS__, NULL})
