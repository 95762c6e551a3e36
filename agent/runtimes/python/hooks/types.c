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
        object = PY_FIELD(void *, object, PY_OBJECT_TYPE);
    }
    return false;
}

static void copy_name(const char *from, char name[TYPES_NAME_BYTES])
{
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
void types_name(const void *block, size_t bytes, char name[TYPES_NAME_BYTES])
{
    for (size_t at = 0; at <= (size_t)MAX_HEADERS * HEADER_BYTES && at + HEADER_BYTES <= bytes;
         at += HEADER_BYTES) {
        const void *type = PY_FIELD(void *, block, at + PY_OBJECT_TYPE);
        if (PY_FIELD(uint64_t, block, at) <= UINT32_MAX && is_type(type)) {
            copy_name(PY_FIELD(const char *, type, PY_TYPE_NAME), name);
            return;
        }
    }
}

// A dead object's count is zero or, in 3.14, a link. The collector tracks a list only
// once its items have been allocated.
enum occupancy types_occupancy(const void *block, size_t bytes)
{
    // The keys of a small dict take one of three sizes, by version and by kind of key.
    enum { FLOAT = 24, INT = 28, PADDED_INT = 32, STR_KEYS = 120, KEYS = 160, OLD_KEYS = 168 };
    const char *object = (const char *)block + HEADER_BYTES;
    const void *type =
        bytes > (size_t)2 * HEADER_BYTES ? PY_FIELD(void *, object, PY_OBJECT_TYPE) : NULL;
    if (type == python.list_type)
        return PY_FIELD(void *, block, 0) ? OCCUPANCY_TAKEN : OCCUPANCY_VACANT;
    if (type != python.dict_type && type != python.tuple_type) {
        bool is_int = python.layout.minor >= 14 && (bytes == INT || bytes == PADDED_INT);
        if (!is_int && bytes != FLOAT && bytes != STR_KEYS && bytes != KEYS && bytes != OLD_KEYS)
            return OCCUPANCY_FIXED;
        object = block;
    }
    return PY_FIELD(uint64_t, object, 0) - 1 < UINT32_MAX ? OCCUPANCY_TAKEN : OCCUPANCY_VACANT;
}
