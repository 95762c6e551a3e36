// Reads the objects of an interpreter in another process, which may be changing them. Any address
// may be wrong, and what cannot be read is zero.
#pragma once

#include "recorder/scan/space.h"
#include "runtimes/python/layout.h"

struct remote;

struct remote *remote_new(const struct space *space, const struct python_layout *layout);
void remote_free(struct remote *remote);

uint64_t remote_word(struct remote *remote, uint64_t address);
uint64_t remote_type(struct remote *remote, uint64_t object);
uint64_t remote_type_flags(struct remote *remote, uint64_t object);
bool remote_type_is(struct remote *remote, uint64_t object, const char *name);

// For g_free: a str that is a name in ASCII, with or without dots. Otherwise NULL.
char *remote_name(struct remote *remote, uint64_t text);

// The entries of a dict, a sequence's items, or an instance's attributes.
struct remote_table {
    uint64_t count;
    uint64_t keys;
    uint64_t values;
    uint8_t key_step;
    uint8_t value_step;
};

struct remote_table remote_dict(struct remote *remote, uint64_t dict);
struct remote_table remote_items(struct remote *remote, uint64_t list_or_tuple);
struct remote_table remote_attributes(struct remote *remote, uint64_t instance);

static inline uint64_t remote_key(struct remote *remote, struct remote_table table, uint64_t index)
{
    return remote_word(remote, table.keys + index * table.key_step);
}

static inline uint64_t remote_value(struct remote *remote, struct remote_table table,
                                    uint64_t index)
{
    return remote_word(remote, table.values + index * table.value_step);
}
