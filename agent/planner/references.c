#include "planner/references.h"

#include <string.h>

struct collection {
    const struct object *object;
    struct function *from;
};

static bool is_inside(const struct function *function, uint64_t address)
{
    return address - function->code.address < function->code.count;
}

static void add(const struct collection *collection, struct function *to, uint64_t target,
                enum arch_use use)
{
    struct reference reference = {collection->from, to, target, use};
    g_array_append_val(collection->from->references, reference);
}

// A table holds distances from itself, or whole addresses. It is taken to go on for as long as it
// leads into the function, other than to its start as a plain pointer does.
static void add_jump_table(const struct collection *collection, uint64_t address,
                           size_t entry_bytes)
{
    struct arch_code table = object_bytes_at(collection->object, address);
    for (size_t at = 0; at + entry_bytes <= table.count; at += entry_bytes) {
        uint64_t target = 0;
        memcpy(&target, table.bytes + at, entry_bytes);
        if (entry_bytes == sizeof(int32_t))
            target = address + (uint64_t)(int32_t)target;
        if (!is_inside(collection->from, target) || target == collection->from->code.address)
            return;
        add(collection, collection->from, target, ARCH_USE_JUMP);
    }
}

static void collect(uint64_t target, enum arch_use use, void *context)
{
    const struct collection *collection = context;
    struct function *to = is_inside(collection->from, target)
                              ? collection->from
                              : object_function_at(collection->object, target);
    if (to) {
        add(collection, to, target, use);
    } else if (use == ARCH_USE_ADDRESS) {
        add_jump_table(collection, target, sizeof(int32_t));
        add_jump_table(collection, target, sizeof(uint64_t));
    }
}

const GArray *references_from(const struct object *object, struct function *function)
{
    if (!function->references) {
        function->references = g_array_new(false, false, sizeof(struct reference));
        arch_visit_references(function->code, collect, &(struct collection){object, function});
    }
    return function->references;
}

GArray *references_to(const struct object *object, const GPtrArray *functions, size_t bytes)
{
    GArray *found = g_array_new(false, false, sizeof(struct reference));
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (guint i = 0; i < functions->len; i++) {
        const struct function *function = functions->pdata[i];
        start = MIN(start, function->code.address);
        end = MAX(end, function->code.address + bytes);
    }
    if (start >= end)
        return found;
    g_autofree uint8_t *bits = g_malloc0((end - start) / 8 + 1);
    for (guint i = 0; i < functions->len; i++) {
        const struct function *function = functions->pdata[i];
        uint64_t first = function->code.address - start;
        for (uint64_t at = first; at < first + MIN(bytes, function->code.count); at++)
            bits[at / 8] |= 1 << at % 8;
    }
    struct arch_targets targets = {bits, start, end - start};
    for (guint i = 0; i < object->functions->len; i++) {
        struct function *function = object->functions->pdata[i];
        if (!function->references && !arch_may_branch_to(function->code, &targets))
            continue;
        const GArray *references = references_from(object, function);
        FOR_EACH_REFERENCE(reference, references)
        if (arch_is_target(&targets, reference->target))
            g_array_append_val(found, *reference);
    }
    return found;
}

bool references_may_exist(const struct object *object, struct function *function)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_ptr_array_add(functions, function);
    g_autoptr(GArray) references = references_to(object, functions, 1);
    bool found = references->len > 0;
    // Only code that is not position-independent has short addresses in it, at any place.
    GElf_Ehdr header;
    bool is_fixed = gelf_getehdr(object->elf, &header) && header.e_type == ET_EXEC;
    size_t address_bytes = is_fixed ? sizeof(uint32_t) : sizeof(uint64_t);
    GElf_Phdr segment;
    for (int i = 0; !found && gelf_getphdr(object->elf, i, &segment); i++) {
        struct arch_code loaded = object_bytes_at(object, segment.p_vaddr);
        size_t count = segment.p_type == PT_LOAD ? loaded.count : 0;
        size_t step = is_fixed ? 1 : address_bytes;
        for (size_t at = -segment.p_vaddr % step; !found && at + address_bytes <= count; at += step)
            found = memcmp(loaded.bytes + at, &function->code.address, address_bytes) == 0;
    }
    return found;
}
