#include "planner/extent.h"

#include "planner/references.h"

struct growth {
    const struct extent *extent;
    GPtrArray *pending;
};

static void join(const struct growth *growth, struct function *function)
{
    if (!extent_has(growth->extent, function))
        g_ptr_array_add(growth->pending, function);
    growth->extent->members[function->index] = true;
}

static const char *source_of(const struct function *function)
{
    const char *source = NULL;
    for (const struct name *name = function->names; name && !source; name = name->alias)
        source = name->source;
    return source;
}

static bool is_local(const struct function *function)
{
    const struct name *name = function->names;
    while (name && name->is_local)
        name = name->alias;
    return function->names && !name;
}

// A file's functions lie together, but for the global ones among them and the rarely run ones.
static void join_neighbours(const struct growth *growth, const struct function *member, int step)
{
    const GPtrArray *all = growth->extent->object->functions;
    const char *source = source_of(member);
    bool is_adjacent = true;
    for (guint i = member->index + step; i < all->len; i += step) {
        struct function *other = all->pdata[i];
        const char *other_source = source_of(other);
        if (is_adjacent && function_is_named(other, growth->extent->names))
            join(growth, other);
        else if (other->names)
            is_adjacent = false;
        if (source && other_source == source)
            join(growth, other);
        if (other_source || (!source && other->names))
            return;
    }
}

struct extent extent_new(const struct object *object, const char *const *names)
{
    return (struct extent){object, names, g_new0(bool, object->functions->len)};
}

void extent_grow(const struct extent *extent, struct function *function)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    struct growth growth = {extent, pending};
    join(&growth, function);
    while (pending->len) {
        struct function *member = g_ptr_array_steal_index(pending, pending->len - 1);
        const GArray *references = references_from(extent->object, member);
        FOR_EACH_REFERENCE(reference, references)
        {
            struct function *used = reference->to;
            // A number may look like an address, but hardly like that of a function's start.
            if (!extent_has(extent, used) &&
                (reference->use != ARCH_USE_ADDRESS || reference->target == used->code.address) &&
                (is_local(used) || function_is_named(used, extent->names)))
                join(&growth, used);
        }
        join_neighbours(&growth, member, -1);
        join_neighbours(&growth, member, 1);
    }
}
