// The agent's side of the ledger's pages. No function takes a lock.
#pragma once

#include "ledger/ledger.h"
#include "preload/base/base.h"

// NULL until the process has registered.
INTERNAL struct ledger_header *ledger;

// Maps the start of the memfd. The rest is mapped as needed, without the descriptor.
bool pages_open(int memfd);

// For a memfd of fewer than LEDGER_MAX_PAGES.
void pages_limit(uint32_t count);

// An open, empty page, or NULL if there is none to be had.
struct ledger_page *pages_claim(enum ledger_page_type type, uint32_t tick, uint32_t row_bytes);
void pages_seal(struct ledger_page *page);

void pages_note_loss(enum ledger_loss loss);

// A forked child sets its parent's ledger aside, may read it while it opens its own, and then
// lets it go. pages_set_aside returns the parent's header, or NULL.
struct ledger_header *pages_set_aside(void);
void pages_drop_parent(void);

// Puts private memory in the ledger's place, where an interrupted hook can finish harmlessly.
void pages_disconnect(void);

// Lets the ledger go. `ledger` then points to blank memory, where the next one will be mapped.
void pages_drop_at_detach(void);

static inline struct ledger_page *page_of(const void *inside)
{
    return (struct ledger_page *)((uintptr_t)inside & ~(uintptr_t)(LEDGER_PAGE_BYTES - 1));
}
