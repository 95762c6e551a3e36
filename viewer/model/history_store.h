// A process's history. It is stored by tick and wanted by site, and unpacked it would take eight
// times the memory, so the rows stay packed and each keeps a cursor and a sparse index.
#pragma once

#include "judge/history.h"

struct history_store;

struct history_store *history_store_new(void);
void history_store_free(struct history_store *store);

// Copies a row of table `history`. Rows must come by rising tick.
void history_store_add(struct history_store *store, uint32_t first_tick, uint32_t tick,
                       const void *points, size_t bytes);

// One site's rows, valid until the next call. Quickest by rising site number.
const struct history_row *history_store_read(struct history_store *store, uint32_t site,
                                             size_t *count);

// Whether anything that was read so far was damaged.
bool history_store_damaged(const struct history_store *store);
