#include "runtimes/jvm/hooks/hotspot.h"

#include "runtimes/jvm/hooks/java.h"

#include <dlfcn.h>
#include <string.h>

// The layouts of gHotSpotVMStructs and gHotSpotVMTypes. The library exports their sizes too.
struct field {
    const char *type;
    const char *name;
    const char *declared_as;
    int32_t is_static;
    uint64_t offset;
    void *address;
};

struct type {
    const char *name;
    const char *superclass;
    int32_t traits[3];
    uint64_t bytes;
};

struct tables {
    const struct field *fields;
    const struct type *types;
};

static const void *table_named(void *library, const char *name, const char *stride_name,
                               size_t stride)
{
    const void *const *table = dlsym(library, name);
    const uint64_t *actual_stride = dlsym(library, stride_name);
    return table && actual_stride && *actual_stride == stride ? *table : NULL;
}

static const struct field *find_field(const struct tables *tables, const char *type,
                                      const char *name)
{
    for (const struct field *field = tables->fields; field->type; field++)
        if (strcmp(field->type, type) == 0 && strcmp(field->name, name) == 0)
            return field;
    return NULL;
}

// The value of a static field that is a word long, or NULL.
static char *static_word(const struct tables *tables, const char *type, const char *name)
{
    const struct field *field = find_field(tables, type, name);
    return field && field->is_static ? *(char **)field->address : NULL;
}

// Where the value of an -XX option is, or NULL.
static const void *find_flag(const struct tables *tables, const char *name)
{
    const struct type *type = tables->types;
    while (type->name && strcmp(type->name, "JVMFlag") != 0)
        type++;
    const struct field *name_field = find_field(tables, "JVMFlag", "_name");
    const struct field *value_field = find_field(tables, "JVMFlag", "_addr");
    const char *flag = static_word(tables, "JVMFlag", "flags");
    size_t count = (size_t)static_word(tables, "JVMFlag", "numFlags");
    if (!type->name || !name_field || !value_field || !flag)
        return NULL;
    for (; count > 0; count--, flag += type->bytes) {
        const char *flag_name = *(const char *const *)(flag + name_field->offset);
        if (flag_name && strcmp(flag_name, name) == 0)
            return *(const void *const *)(flag + value_field->offset);
    }
    return NULL;
}

static bool flag_is_set(const struct tables *tables, const char *name)
{
    const bool *value = find_flag(tables, name);
    return value && *value;
}

// ZGC has had generations since JDK 21, and since 24 no option to be without them.
static bool is_generational_zgc(const struct tables *tables)
{
    const bool *chosen = find_flag(tables, "ZGenerational");
    return flag_is_set(tables, "UseZGC") &&
           (chosen ? *chosen : find_flag(tables, "ZYoungCompactionLimit") != NULL);
}

static uint64_t size_flag(const struct tables *tables, const char *name)
{
    const uint64_t *value = find_flag(tables, name);
    return value && *value < 1ULL << 56 ? *value : 0;
}

// ZGC's heap is shared memory, scattered over many times its size.
static void find_figures(const struct tables *tables, const char *heap, uint64_t *figures)
{
    figures[FIGURE_DIRECT_LIMIT] = size_flag(tables, "MaxDirectMemorySize");
    figures[FIGURE_METASPACE_LIMIT] = size_flag(tables, "MaxMetaspaceSize");
    figures[FIGURE_CODE_START] = (uintptr_t)static_word(tables, "CodeCache", "_low_bound");
    figures[FIGURE_CODE_END] = (uintptr_t)static_word(tables, "CodeCache", "_high_bound");
    const struct field *region = find_field(tables, "CollectedHeap", "_reserved");
    const struct field *start = find_field(tables, "MemRegion", "_start");
    const struct field *words = find_field(tables, "MemRegion", "_word_size");
    if (!heap || !region || !start || !words || flag_is_set(tables, "UseZGC"))
        return;
    heap += region->offset;
    figures[FIGURE_HEAP_START] = *(const uint64_t *)(heap + start->offset);
    figures[FIGURE_HEAP_END] =
        figures[FIGURE_HEAP_START] + *(const uint64_t *)(heap + words->offset) * sizeof(void *);
}

bool hotspot_examine(void *library, struct hotspot_facts *facts)
{
    struct tables tables = {
        table_named(library, "gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride",
                    sizeof(struct field)),
        table_named(library, "gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride",
                    sizeof(struct type)),
    };
    if (!tables.fields || !tables.types)
        return false;
    const struct field *state = find_field(&tables, "JavaThread", "_thread_state");
    const struct field *collections = find_field(&tables, "CollectedHeap", "_total_collections");
    const char *heap = static_word(&tables, "Universe", "_collectedHeap");
    const uint64_t *max_heap_bytes = find_flag(&tables, "MaxHeapSize");
    *facts = (struct hotspot_facts){
        .thread_state_offset = state ? (ptrdiff_t)state->offset : -1,
        .collections = heap && collections ? (const void *)(heap + collections->offset) : NULL,
        .collects_concurrently = !flag_is_set(&tables, "UseG1GC") &&
                                 !flag_is_set(&tables, "UseParallelGC") &&
                                 !flag_is_set(&tables, "UseSerialGC"),
        .young_collections_keep_weak = is_generational_zgc(&tables),
        .checks_jni = flag_is_set(&tables, "CheckJNICalls"),
        .max_heap_bytes = max_heap_bytes ? *max_heap_bytes : 0,
        .counters = static_word(&tables, "PerfMemory", "_start"),
        .expect_block = java_expect_block,
    };
    find_figures(&tables, heap, facts->figures);
    return true;
}
