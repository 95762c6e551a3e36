#include "runtimes/python/hooks/types.h"

#include "preload/base/bounds.h"
#include "runtimes/python/hooks/interpreter.h"

// An object may follow the collector's header, and that a pair of pointers.
enum { HEADER_BYTES = 16, MAX_HEADERS = 2, MAX_METACLASSES = 3 };

static bool is_readable(const void *start, size_t bytes)
{
    uintptr_t last = (uintptr_t)start + bytes - 1;
    return bounds_probe((uintptr_t)start) &&
           (last / ARCH_MIN_PAGE_BYTES == (uintptr_t)start / ARCH_MIN_PAGE_BYTES ||
            bounds_probe(last));
}

static const void *type_of(const void *object)
{
    return PY_FIELD(void *, object, PY_OBJECT_TYPE);
}

// A type's type is a metaclass, and so on until `type` itself.
static bool is_type(const void *object)
{
    for (int level = 0; level <= MAX_METACLASSES; level++) {
        if (object == python.type_type)
            return true;
        if ((uintptr_t)object % sizeof object != 0 ||
            !is_readable(object, PY_TYPE_FLAGS + sizeof(long)) ||
            (level > 0 && !(PY_FIELD(unsigned long, object, PY_TYPE_FLAGS) & PY_TYPE_IS_METACLASS)))
            return false;
        object = type_of(object);
    }
    return false;
}

void types_name(const void *object, char name[TYPES_NAME_BYTES])
{
    const char *from = PY_FIELD(const char *, type_of(object), PY_TYPE_NAME);
    if (!is_readable(from, 1))
        return;
    size_t length = 0;
    for (; length < TYPES_NAME_BYTES - 1 && *from; length++) {
        name[length] = *from++;
        if ((uintptr_t)from % ARCH_MIN_PAGE_BYTES == 0 && !is_readable(from, 1))
            from = "";
    }
    name[length] = '\0';
}

// A table may have a type among its values, but what comes before that is no count of references.
const void *types_find_object(const void *block, size_t bytes)
{
    for (size_t at = 0; at <= (size_t)MAX_HEADERS * HEADER_BYTES && at + HEADER_BYTES <= bytes;
         at += HEADER_BYTES) {
        const char *object = (const char *)block + at;
        if (PY_FIELD(uint64_t, object, 0) <= UINT32_MAX && is_type(type_of(object)))
            return object;
    }
    return NULL;
}

bool types_is_dict(const void *object)
{
    return PY_FIELD(unsigned long, type_of(object), PY_TYPE_FLAGS) & PY_TYPE_IS_DICT;
}

static bool has_recycled_shape(const void *keys)
{
    return (PY_FIELD(uint32_t, keys, PY_KEYS_SHAPE) & 0xffffff) ==
           python.layout.recycled_keys_shape;
}

bool types_is_recycled_keys(const void *block, size_t bytes)
{
    return bytes == python.layout.recycled_keys_bytes && has_recycled_shape(block);
}

// The dict may be half made, or dying. Instances share theirs, and then have values of their own.
bool types_has_recycled_keys(const void *dict)
{
    if (!is_readable(dict, PY_DICT_VALUES + sizeof(void *)) ||
        PY_FIELD(void *, dict, PY_DICT_VALUES))
        return false;
    const void *keys = PY_FIELD(void *, dict, PY_DICT_KEYS);
    return is_readable(keys, HEADER_BYTES) && has_recycled_shape(keys);
}
