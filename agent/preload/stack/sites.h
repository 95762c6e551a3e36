// Gives each distinct kind and stack one number, and defines it in the ledger.
#pragma once

#include "ledger/kind.h"
#include "ledger/records.h"
#include "preload/base/base.h"

struct thread;

struct site_key {
    enum kind kind;
    uint32_t flags;
    uint32_t owner;
    uint32_t depth;
    const uint32_t *frames;
    const char *acquirer;
    size_t acquirer_bytes;
};

// Sites are numbered from one, in the order of their making.
uint32_t sites_count(void);

// Zero only if there is no room even for the kind's overflow site.
uint32_t sites_intern(struct thread *thread, struct site_key key);

// The key points to `frames`.
struct site_key sites_key_of(const struct ledger_site *record, uint32_t frames[LEDGER_MAX_DEPTH]);
