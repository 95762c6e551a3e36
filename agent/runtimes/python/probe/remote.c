#include "runtimes/python/probe/remote.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), CACHED_PAGES = 512, MAX_NAME_BYTES = 100 };

// Objects lie close together, so this saves most system calls.
struct remote {
    const struct space *space;
    const struct python_layout *layout;
    uint64_t starts[CACHED_PAGES];
    uint64_t pages[CACHED_PAGES][ARCH_MIN_PAGE_BYTES / WORD];
};

struct remote *remote_new(const struct space *space, const struct python_layout *layout)
{
    struct remote *remote = g_new0(struct remote, 1);
    remote->space = space;
    remote->layout = layout;
    return remote;
}

void remote_free(struct remote *remote)
{
    g_free(remote);
}

uint64_t remote_word(struct remote *remote, uint64_t address)
{
    uint64_t offset = address % ARCH_MIN_PAGE_BYTES;
    uint64_t start = address - offset;
    size_t slot = address / ARCH_MIN_PAGE_BYTES % CACHED_PAGES;
    if (address % WORD != 0 || !start || address >> ARCH_ADDRESS_BITS)
        return 0;
    if (remote->starts[slot] != start &&
        !space_read(remote->space, start, remote->pages[slot], ARCH_MIN_PAGE_BYTES))
        memset(remote->pages[slot], 0, ARCH_MIN_PAGE_BYTES);
    remote->starts[slot] = start;
    return remote->pages[slot][offset / WORD];
}

static uint8_t byte_at(struct remote *remote, uint64_t address)
{
    return remote_word(remote, address - address % WORD) >> address % WORD * CHAR_BIT;
}

uint64_t remote_type(struct remote *remote, uint64_t object)
{
    return remote_word(remote, object + PY_OBJECT_TYPE);
}

uint64_t remote_type_flags(struct remote *remote, uint64_t object)
{
    uint64_t type = remote_type(remote, object);
    uint64_t metaclass_flags = remote_word(remote, remote_type(remote, type) + PY_TYPE_FLAGS);
    return metaclass_flags & PY_TYPE_IS_METACLASS ? remote_word(remote, type + PY_TYPE_FLAGS) : 0;
}

bool remote_type_is(struct remote *remote, uint64_t object, const char *name)
{
    uint64_t at = remote_word(remote, remote_type(remote, object) + PY_TYPE_NAME);
    for (; byte_at(remote, at) == (uint8_t)*name; at++)
        if (!*name++)
            return true;
    return false;
}

char *remote_name(struct remote *remote, uint64_t text)
{
    uint64_t length = remote_word(remote, text + PY_OBJECT_SIZE);
    if (!(remote_type_flags(remote, text) & PY_TYPE_IS_STR) || length - 1 >= MAX_NAME_BYTES)
        return NULL;
    g_autofree char *name = g_malloc0(length + 1);
    for (uint64_t i = 0; i < length; i++) {
        name[i] = (char)byte_at(remote, text + remote->layout->ascii_data + i);
        if (!g_ascii_isalnum(name[i]) && name[i] != '_' && name[i] != '.')
            return NULL;
    }
    return g_steal_pointer(&name);
}

// A PyDictKeysObject has a header, an index, and then entries: perhaps a hash, a key and a value.
// `values`, unless zero, are kept apart from keys that several share.
static struct remote_table table_of(struct remote *remote, uint64_t keys, uint64_t values)
{
    struct remote_table table = {.key_step = 3 * WORD};
    if (remote->layout->minor == 10) {
        uint64_t slots = remote_word(remote, keys + 8);
        table.count = remote_word(remote, keys + 32);
        table.keys = keys + 40 +
                     slots * (slots <= UINT8_MAX    ? 1
                              : slots <= UINT16_MAX ? 2
                                                    : 4) +
                     WORD;
    } else {
        bool has_hashes = byte_at(remote, keys + 10) == 0;
        table.count = remote_word(remote, keys + 24);
        table.keys =
            keys + 32 + (UINT64_C(1) << byte_at(remote, keys + 9) % 64) + (has_hashes ? WORD : 0);
        table.key_step = has_hashes ? 3 * WORD : 2 * WORD;
    }
    table.values = values ? values + (remote->layout->minor >= 13 ? WORD : 0) : table.keys + WORD;
    table.value_step = values ? WORD : table.key_step;
    // Since 3.13 there may be room for fewer values than there are keys.
    if (values && remote->layout->minor >= 13)
        table.count = MIN(table.count, byte_at(remote, values));
    return table;
}

struct remote_table remote_dict(struct remote *remote, uint64_t dict)
{
    if (!(remote_type_flags(remote, dict) & PY_TYPE_IS_DICT))
        return (struct remote_table){0};
    return table_of(remote, remote_word(remote, dict + PY_DICT_KEYS),
                    remote_word(remote, dict + PY_DICT_VALUES));
}

// A tuple has them where a list points to them, but from 3.14 after its hash.
struct remote_table remote_items(struct remote *remote, uint64_t list_or_tuple)
{
    uint64_t place = list_or_tuple + PY_LIST_ITEMS;
    uint64_t items = remote_type_flags(remote, list_or_tuple) & PY_TYPE_IS_LIST
                         ? remote_word(remote, place)
                         : place + (remote->layout->minor >= 14 ? WORD : 0);
    return (struct remote_table){remote_word(remote, list_or_tuple + PY_OBJECT_SIZE),
                                 .values = items, .value_step = WORD};
}

// Since 3.11, an instance has no dict until one is asked for. Each version keeps its values in
// another place.
struct remote_table remote_attributes(struct remote *remote, uint64_t instance)
{
    uint64_t type = remote_type(remote, instance);
    uint64_t flags = remote_type_flags(remote, instance);
    if (flags & PY_TYPE_IS_METACLASS)
        return remote_dict(remote, remote_word(remote, instance + PY_TYPE_DICT));
    if (!(flags & PY_TYPE_HAS_MANAGED_DICT)) {
        int64_t offset = (int64_t)remote_word(remote, type + PY_TYPE_DICT_OFFSET);
        return remote_dict(remote, offset > 0 ? remote_word(remote, instance + offset) : 0);
    }
    uint64_t dict = remote_word(remote, instance - 24);
    uint64_t values = 0;
    if (remote->layout->minor == 11)
        values = remote_word(remote, instance - 32);
    else if (remote->layout->minor == 12)
        values = dict % 2 ? dict + 1 : 0;
    else if (!dict && flags & PY_TYPE_HAS_INLINE_VALUES)
        values = instance + remote_word(remote, type + PY_TYPE_BASIC_SIZE);
    return values ? table_of(remote, remote_word(remote, type + remote->layout->type_shared_keys),
                             values)
                  : remote_dict(remote, dict);
}
