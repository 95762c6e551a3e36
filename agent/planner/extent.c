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

static bool is_local(const struct function *function)
{
    const struct name *name = function->names;
    while (name && name->is_local)
        name = name->alias;
    return function->names && !name;
}

// The libraries are C, but for the parts that have their names.
static bool may_be_static_member(const struct function *function)
{
    static const char *const foreign[] = {"main", "_start", "frame_dummy", "_Z*", "_R*", NULL};
    return !function->names || (is_local(function) && !function->names->is_merged &&
                                !function_is_named(function, foreign));
}

// A library's files lie together. So what lies between two of its functions is its own too, if it
// is static or has one of the library's names.
static void join_neighbours(const struct growth *growth, const struct function *member, int step)
{
    const GPtrArray *all = growth->extent->object->functions;
    for (guint i = member->index + step; i < all->len; i += step) {
        struct function *other = all->pdata[i];
        if (extent_has(growth->extent, other)) {
            for (guint between = i; between != member->index; between -= step)
                join(growth, all->pdata[between]);
            return;
        }
        if (!may_be_static_member(other) && !function_is_named(other, growth->extent->names))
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
        if (!member->names)
            continue;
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
