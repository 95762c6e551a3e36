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

// Zero if there is no such type.
static size_t size_of(const struct tables *tables, const char *name)
{
    const struct type *type = tables->types;
    while (type->name && strcmp(type->name, name) != 0)
        type++;
    return type->name ? type->bytes : 0;
}

// Where the value of an -XX option is, or NULL.
static const void *find_flag(const struct tables *tables, const char *name)
{
    size_t flag_bytes = size_of(tables, "JVMFlag");
    const struct field *name_field = find_field(tables, "JVMFlag", "_name");
    const struct field *value_field = find_field(tables, "JVMFlag", "_addr");
    const char *flag = static_word(tables, "JVMFlag", "flags");
    size_t count = (size_t)static_word(tables, "JVMFlag", "numFlags");
    if (!flag_bytes || !name_field || !value_field || !flag)
        return NULL;
    for (; count > 0; count--, flag += flag_bytes) {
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

static size_t offset_of(const struct tables *tables, const char *type, const char *name,
                        bool *known)
{
    const struct field *field = find_field(tables, type, name);
    *known &= field != NULL;
    return field ? field->offset : 0;
}

static bool find_code_heaps(const struct tables *tables, struct code_heap *heaps)
{
    const char *list = static_word(tables, "CodeCache", "_heaps");
    bool known = list;
    size_t length = offset_of(tables, "GrowableArrayBase", "_len", &known);
    size_t items = offset_of(tables, "GrowableArray<int>", "_data", &known);
    size_t memory = offset_of(tables, "CodeHeap", "_memory", &known);
    size_t map = offset_of(tables, "CodeHeap", "_segmap", &known);
    size_t bits = offset_of(tables, "CodeHeap", "_log2_segment_size", &known);
    size_t low = offset_of(tables, "VirtualSpace", "_low", &known);
    size_t high = offset_of(tables, "VirtualSpace", "_high", &known);
    for (int i = 0; known && i < *(const int *)(list + length) && i < MAX_CODE_HEAPS; i++) {
        const char *heap = (*(const char *const *const *)(list + items))[i];
        heaps[i] = (struct code_heap){
            *(const uintptr_t *)(heap + memory + low), (const uintptr_t *)(heap + memory + high),
            *(const uint8_t *const *)(heap + map + low), *(const unsigned *)(heap + bits)};
    }
    return known;
}

static void find_frame_layout(const struct tables *tables, struct frame_layout *layout)
{
    const char *interpreter = static_word(tables, "AbstractInterpreter", "_code");
    bool known = interpreter && find_code_heaps(tables, layout->heaps);
    layout->offsets = (struct frame_offsets){
        .thread_anchor = offset_of(tables, "JavaThread", "_anchor", &known),
        .thread_stack_base = offset_of(tables, "JavaThread", "_stack_base", &known),
        .call_anchor = offset_of(tables, "JavaCallWrapper", "_anchor", &known),
        .anchor_sp = offset_of(tables, "JavaFrameAnchor", "_last_Java_sp", &known),
        .anchor_pc = offset_of(tables, "JavaFrameAnchor", "_last_Java_pc", &known),
        .anchor_fp = offset_of(tables, "JavaFrameAnchor", "_last_Java_fp", &known),
        .block_blob = size_of(tables, "HeapBlock"),
        .blob_name = offset_of(tables, "CodeBlob", "_name", &known),
        .blob_frame_words = offset_of(tables, "CodeBlob", "_frame_size", &known),
        .method_stubs = offset_of(tables, "nmethod", "_stub_offset", &known),
        .method_number = offset_of(tables, "nmethod", "_compile_id", &known),
    };
    size_t start = offset_of(tables, "StubQueue", "_stub_buffer", &known);
    size_t bytes = offset_of(tables, "StubQueue", "_buffer_limit", &known);
    // In Graal's code, a deoptimised frame cannot be told by where it returns.
    if (!known || !layout->offsets.block_blob || flag_is_set(tables, "EnableJVMCI") ||
        flag_is_set(tables, "UseJVMCICompiler"))
        return;
    layout->interpreter_start = *(const uintptr_t *)(interpreter + start);
    layout->interpreter_end = layout->interpreter_start + *(const int *)(interpreter + bytes);
    layout->call_return =
        (uintptr_t)static_word(tables, "StubRoutines", "_call_stub_return_address");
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
    find_frame_layout(&tables, &facts->frames);
    return true;
}
