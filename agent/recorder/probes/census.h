// The kernel's view of every TCP and Unix socket in this network namespace, from sock_diag.
#pragma once

#include "ledger/ledger.h"

#include <glib.h>
#include <stdbool.h>

struct census_entry {
    uint64_t inode;
    bool is_tcp;
    uint8_t state;
    int64_t unread_bytes;   // -1 for a listener.
    uint32_t segments_sent; // Those with data.
    uint32_t segments_received;
    uint32_t sent_ms_ago;
    uint32_t received_ms_ago;
    // The peer's address, or a listener's own.
    uint8_t family;
    uint16_t port;
    uint16_t own_port;
    uint32_t address[4];
};

// Replaces the contents of `entries`, which end up in order of inode. False if some are missing.
bool census_take(GArray *entries);

// The set of the `own_port` of each TCP listener.
GHashTable *census_listening_ports(const GArray *entries);

const struct census_entry *census_find(GArray *entries, uint64_t inode);
