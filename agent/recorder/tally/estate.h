// What a standing recorder leaves in a ledger for its successor: who the process is, and the sums
// of the cells on the pages that it has given back. With the pages that remain, those make up the
// whole count. It lies past the agent's last page, and is right whenever the recorder is killed.
#pragma once

#include "recorder/tally/reader.h"

#include <stddef.h>

struct estate;

enum { ESTATE_IDENTITY_BYTES = 12 << 10 };

// Makes one, in a ledger that has not been observed yet. Does nothing if there is no room for it.
void estate_found(struct reader *reader, const void *identity, size_t bytes);

// False if the ledger has no estate.
bool estate_read_identity(int ledger, void *identity, size_t bytes);

// Visits what the estate holds, as if it had all happened in tick 0, from which the reader then
// counts. False if the estate cannot be mapped.
bool estate_inherit(struct reader *reader);

// For reader.c: takes over the cells of a sealed page, which is then marked as free.
void estate_absorb(struct reader *reader, uint32_t number);
void estate_close(struct estate *estate);
